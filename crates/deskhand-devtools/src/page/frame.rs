//! One document, with the script that runs in its isolated world. The page can neither see nor alter that world.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use deskhand_core::{APP_TIMEOUT, Deadline, ErrorCode, Result, ResultExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::connection::{Connection, create_stale_error};

const WORLD_NAME: &str = "deskhand";
/// The body of a function that takes the prefix of its keys, and returns the object of `api.js`.
const SCRIPT: &str = concat!(
    include_str!("../script/dom.js"),
    include_str!("../script/geometry.js"),
    include_str!("../script/offscreen.js"),
    include_str!("../script/text.js"),
    include_str!("../script/roles.js"),
    include_str!("../script/names.js"),
    include_str!("../script/properties.js"),
    include_str!("../script/probe.js"),
    include_str!("../script/tree.js"),
    include_str!("../script/pointer.js"),
    include_str!("../script/editing.js"),
    include_str!("../script/reaction.js"),
    include_str!("../script/api.js"),
);
/// The group of the remote objects that are needed for one operation only.
const TEMPORARY_GROUP: &str = "temporary";
/// The timeout of a request whose duration grows with the page.
pub const WHOLE_PAGE_TIMEOUT: Duration = Duration::from_secs(12);

static NEXT_KEY_PREFIX: AtomicU64 = AtomicU64::new(1);

pub struct Frame {
    pub connection: Arc<Connection>,
    pub session: String,
    pub frame_id: String,
    /// Each key of this document is this, a dot, and an id.
    pub key_prefix: String,
    /// The parent, and the key of the element in it that contains this frame.
    pub owner: Option<(Arc<Frame>, String)>,
    pub context_id: i64,
    api_object: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ScriptResult<T> {
    Value(T),
    Error { code: ErrorCode, message: String },
}

impl Frame {
    pub fn install_script(
        connection: Arc<Connection>,
        (session, frame_id): (String, String),
        owner: Option<(Arc<Frame>, String)>,
        deadline: &Deadline,
    ) -> Result<Self> {
        let get_context_id = || {
            let params = json!({"frameId": frame_id, "worldName": WORLD_NAME});
            connection.call(&session, "Page.createIsolatedWorld", params, deadline)?["executionContextId"]
                .as_i64()
                .ok_or_else(create_stale_error)
        };
        let (context_id, key_prefix) = (get_context_id()?, NEXT_KEY_PREFIX.fetch_add(1, Ordering::Relaxed).to_string());
        let params = json!({
            "functionDeclaration": format!("function (keyPrefix) {{ 'use strict';\n{SCRIPT}}}"),
            "executionContextId": context_id,
            "arguments": [{"value": key_prefix}],
        });
        let api_object =
            take_result(connection.call(&session, "Runtime.callFunctionOn", params, deadline)?)?["objectId"].take();
        // After a navigation to another process, the same id could have denoted the page's own world.
        if get_context_id()? != context_id {
            return Err(create_stale_error());
        }
        Ok(Self { connection, session, frame_id, key_prefix, owner, context_id, api_object })
    }

    pub fn call_method(&self, method: &str, params: Value, deadline: &Deadline) -> Result<Value> {
        self.connection.call(&self.session, method, params, deadline)
    }

    /// Calls the script's function `name` with `arguments`, which is an array.
    pub fn call_function<T: DeserializeOwned>(&self, name: &str, arguments: Value, deadline: &Deadline) -> Result<T> {
        self.call_function_with_timeout(name, arguments, APP_TIMEOUT, deadline)
    }

    pub fn call_function_with_timeout<T: DeserializeOwned>(
        &self,
        name: &str,
        arguments: Value,
        timeout: Duration,
        deadline: &Deadline,
    ) -> Result<T> {
        // A click may open a window only with a user gesture.
        let params = json!({"arguments": [{"value": name}, {"value": arguments}], "userGesture": name == "click"});
        let result = self.call_api_method("callAsJson", params, timeout, deadline)?;
        let result = serde_json::from_str(result["value"].as_str().unwrap_or_default());
        match result
            .or_code(ErrorCode::Internal, format_args!("cannot parse the result of the page function {name}"))?
        {
            ScriptResult::Value(value) => Ok(value),
            ScriptResult::Error { code, message } => Err(code.error(message)),
        }
    }

    /// Calls the method `name` of the script's object, and returns a remote object that lasts until
    /// [`Self::release_objects`]. `params` are further parameters of `Runtime.callFunctionOn`.
    pub fn call_api_method(
        &self,
        name: &str,
        mut params: Value,
        timeout: Duration,
        deadline: &Deadline,
    ) -> Result<Value> {
        params["functionDeclaration"] = format!("function (...values) {{ return this.{name}(...values); }}").into();
        (params["objectId"], params["objectGroup"]) = (self.api_object.clone(), TEMPORARY_GROUP.into());
        take_result(self.connection.call_with_timeout(
            &self.session,
            "Runtime.callFunctionOn",
            params,
            timeout,
            deadline,
        )?)
    }

    /// The id of a remote object for the node `backend_node_id`.
    pub fn resolve_node(&self, backend_node_id: &Value, deadline: &Deadline) -> Result<Value> {
        let params = json!({"backendNodeId": backend_node_id, "executionContextId": self.context_id, "objectGroup": TEMPORARY_GROUP});
        Ok(self.call_method("DOM.resolveNode", params, deadline)?["object"]["objectId"].take())
    }

    pub fn release_objects(&self) {
        self.connection.send(&self.session, "Runtime.releaseObjectGroup", json!({"objectGroup": TEMPORARY_GROUP}));
    }
}

fn take_result(mut response: Value) -> Result<Value> {
    match response["exceptionDetails"]["exception"]["description"].as_str() {
        Some(description) => {
            Err(ErrorCode::Internal.error(format!("the page script failed: {description}")).with_uncertain_delivery())
        }
        None => Ok(response["result"].take()),
    }
}
