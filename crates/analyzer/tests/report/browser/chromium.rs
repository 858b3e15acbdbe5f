//! Drives a headless Chromium through its DevTools protocol, over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// The printable width of A4, in CSS pixels.
const A4: u32 = 688;

/// One tab, in which the functions of `reader.js` are at hand.
pub(super) struct Chromium {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    visits: u32,
    /// What the page's script threw.
    errors: Vec<Value>,
    _profile: TempDir,
}

impl Chromium {
    /// Shows the report of `results` in a laptop's window, or says that the test is skipped.
    pub(super) fn showing(results: &Path) -> Option<Self> {
        if Command::new("chromium").arg("--version").output().is_err() {
            eprintln!("skipped: chromium is not installed");
            return None;
        }
        let profile = crate::scratch();
        // Chromium reads commands from descriptor 3, and replies on 4.
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec timeout 280 chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"]);
        command.args(["--headless", "--remote-debugging-pipe", "--disable-background-networking"]);
        command.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-gpu"]);
        // SAFETY: it only reads the user's id. Chromium has no sandbox for root.
        command.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.path().display())).arg("about:blank");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut tab =
            Self { process, replies, session: None, visits: 0, errors: vec![], _profile: profile };
        let target = tab.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        tab.session = Some(tab.call("Target.attachToTarget", attach)["sessionId"].take());
        tab.call("Page.enable", json!({}));
        tab.call("Page.setLifecycleEventsEnabled", json!({ "enabled": true }));
        tab.call("Runtime.enable", json!({}));
        tab.resize(1366, 768);
        tab.open(&results.join("report/report.html"), "");
        Some(tab)
    }

    fn receive(&mut self, is_awaited: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            if is_awaited(&message) {
                return message;
            } else if message["method"] == "Runtime.exceptionThrown" {
                self.errors.push(message);
            }
        }
    }

    fn send(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        let mut message = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{message}\0").as_bytes())
    }

    pub(super) fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).unwrap();
        let mut reply = self.receive(|message| message["id"] == 1);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    pub(super) fn open(&mut self, file: &Path, fragment: &str) {
        // A change of the fragment alone would load nothing.
        self.visits += 1;
        let url = format!("file://{}?{}{fragment}", file.display(), self.visits);
        let loader = self.call("Page.navigate", json!({ "url": url }))["loaderId"].take();
        self.receive(|it| it["params"]["name"] == "load" && it["params"]["loaderId"] == loader);
        self.see(include_str!("reader.js"));
    }

    fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// The value of a JavaScript `expression`.
    pub(super) fn see(&mut self, expression: &str) -> Value {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply:#}");
        assert!(self.errors.is_empty(), "{:#?}", self.errors);
        reply["result"]["value"].take()
    }

    /// Moves, presses or releases the mouse at a share of the way across `element`.
    fn mouse(&mut self, event: &str, element: &str, across: f64) {
        let mut params = self.see(&format!("pointOf({element}, {across})"));
        params["type"] = event.into();
        if event != "mouseMoved" {
            (params["button"], params["clickCount"]) = ("left".into(), 1.into());
        }
        self.call("Input.dispatchMouseEvent", params);
    }

    /// Returns the hover text that shows.
    pub(super) fn hover(&mut self, element: &str) -> Value {
        self.mouse("mouseMoved", element, 0.5);
        self.see("shown('.tooltip')[0]?.innerText")
    }

    pub(super) fn drag(&mut self, element: &str, from: f64, to: f64) {
        self.mouse("mousePressed", element, from);
        self.mouse("mouseReleased", element, to);
    }

    pub(super) fn click(&mut self, element: &str) {
        self.drag(element, 0.5, 0.5);
    }

    /// Opens every fold, and looks at the page on a laptop, on a phone and on paper.
    pub(super) fn assert_readable_everywhere(&mut self) {
        self.see("openAll()");
        for width in [1366, 400] {
            self.resize(width, 768);
            assert_eq!(self.see("unreadable()"), json!([]), "at {width} px");
            assert_eq!(self.see("document.documentElement.scrollWidth <= innerWidth"), true);
        }
        self.call("Emulation.setEmulatedMedia", json!({ "media": "print" }));
        self.resize(A4, 1000);
        assert_eq!(self.see("[cutOff(), unreadable()]"), json!([[], []]));
        self.call("Emulation.setEmulatedMedia", json!({ "media": "" }));
        self.resize(1366, 768);
    }

    /// Types over what the field holds.
    pub(super) fn enter(&mut self, field: &str, text: &str) {
        self.see(&format!("{field}.focus(), {field}.select()"));
        self.call("Input.insertText", json!({ "text": text }));
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        self.session = None;
        drop(self.send("Browser.close", json!({})));
        drop(self.process.wait());
    }
}
