//! A git host: the real `git http-backend`, run as CGI.

use std::fs;
use std::path::Path;
use std::pin::Pin;

use bytes::Bytes;
use http::{Request, Response};

use crate::{Body, Lab, Program, full};

/// Makes the bare repository `root/name`, whose branch `main` has one commit with these files.
pub async fn create(lab: &Lab, root: &Path, name: &str, files: &[(&str, &str)]) {
    let tree = lab.folder();
    for (name, content) in files {
        fs::write(tree.join(name), content).unwrap();
    }
    let git = || lab.program("git").dir(&tree);
    git().args(["init", "--initial-branch=main"]).await.success();
    git().args(["add", "."]).await.success();
    git().args(["commit", "--allow-empty", "--message=Start"]).await.success();
    git().args(["clone", "--bare", "."]).arg(root.join(name)).await.success();
}

type Answer = Pin<Box<dyn Future<Output = Response<Body>> + Send>>;

/// A handler that lets anyone fetch from and push to the repositories under `root`.
pub fn backend(root: &Path) -> impl Fn(Request<Bytes>) -> Answer + use<> {
    let root = root.to_owned();
    move |request| {
        let program = cgi(&root, request);
        Box::pin(async move { parse(program.await.stdout.into()) })
    }
}

fn cgi(root: &Path, request: Request<Bytes>) -> Program {
    let mut program = Program::new(Path::new("git"), root)
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        // The backend takes pushes only from a named user.
        .env("REMOTE_USER", "lab")
        .env("REQUEST_METHOD", request.method().as_str())
        .env("PATH_INFO", request.uri().path())
        .env("QUERY_STRING", request.uri().query().unwrap_or_default())
        .env("CONTENT_LENGTH", request.body().len().to_string());
    for (header, variable) in [
        ("content-type", "CONTENT_TYPE"),
        ("content-encoding", "HTTP_CONTENT_ENCODING"),
        ("git-protocol", "HTTP_GIT_PROTOCOL"),
    ] {
        if let Some(value) = request.headers().get(header) {
            program = program.env(variable, value.to_str().unwrap());
        }
    }
    program.stdin(request.into_body())
}

fn parse(output: Bytes) -> Response<Body> {
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").expect("a CGI head from git");
    let mut response = Response::builder();
    for line in str::from_utf8(&output[..end]).unwrap().lines() {
        response = match line.split_once(": ").unwrap() {
            ("Status", status) => response.status(status.split(' ').next().unwrap()),
            (name, value) => response.header(name, value),
        };
    }
    response.body(full(output.slice(end + 4..))).unwrap()
}
