// One process for all, since each takes a while to start.

import "./text.mjs";
import "./prompts.mjs";
import "./fetch.mjs";
import "./pages.mjs";
import "./guard.mjs";
import "./testing.mjs";
