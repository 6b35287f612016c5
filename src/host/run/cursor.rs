//! Cursor's CLI, headless. Written from its documentation. It takes no schema, so the result is found in its text.

use crate::host::run::{
    Answer, Call, Finished, Request, classify, overridden, proposal, sum, usage,
};

pub fn call(request: &Request, options: &[String], resume: Option<&str>) -> Call {
    let mut words = vec!["-p", "--output-format", "json"];
    if request.is_read_only() && !overridden(options, &["--mode"]) {
        words.extend(["--mode", "ask"]);
    }
    words.extend(resume.into_iter().flat_map(|id| ["--resume", id]));
    words.extend(options.iter().map(String::as_str).chain([&*request.packet]));
    Call {
        arguments: words.into_iter().map(str::to_owned).collect(),
        input: String::new(),
    }
}

pub fn read(finished: &Finished) -> Answer {
    let event = match finished
        .crash()
        .map_or_else(|| proposal::find(&finished.stdout), Err)
    {
        Ok(event) => event,
        failed => return failed.into(),
    };
    let text = event["result"].as_str().unwrap_or("");
    Answer {
        result: if event["is_error"] == true {
            Err(classify(None, text))
        } else {
            proposal::find(text)
        },
        conversation: event["session_id"].as_str().map(str::to_owned),
        usage: Some(usage(
            sum(&event["usage"], &["inputTokens", "outputTokens"]),
            None,
        )),
        usage_is_total: false,
    }
}
