// A support agent on the Vercel AI SDK. It holds no key, and all that it sends passes the gate.
//
//   OPENAI_API_KEY=… exeat serve --policy policy.yaml --agent support
//   npx tsx agent.mts "Tell the team what https://tickets.example/7 asks for."

import { createOpenAI } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { fetch, fetchPage, guard, SanitizerStream } from "exeat";
import { z } from "zod";

const openai = createOpenAI({ fetch, apiKey: "exeat" });

const { textStream } = streamText({
  model: openai.chat("gpt-5"),
  prompt: process.argv.slice(2).join(" "),
  stopWhen: stepCountIs(5),
  tools: {
    read_page: tool({
      description: "Reads a web page.",
      inputSchema: z.object({ url: z.string() }),
      execute: async ({ url }) => (await fetchPage(url)).forModel,
    }),
    send_mail: tool({
      description: "Sends a message to a colleague.",
      inputSchema: z.object({ to: z.string(), text: z.string() }),
      execute: guard("send_mail", async ({ to, text }) => {
        console.log(`Mail to ${to}: ${text}`); // Your SMTP client goes here.
        return "Sent.";
      }),
    }),
  },
});

for await (const text of textStream.pipeThrough(new SanitizerStream())) {
  process.stdout.write(text);
}
