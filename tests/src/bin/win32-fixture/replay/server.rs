//! Serves the calls of the fake UI Automation client, and logs each as a `call` event.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use deskhand_core::point2;
use serde_json::{Value, json};
use windows::Win32::Foundation::E_INVALIDARG;
use windows::Win32::UI::Accessibility::*;

use super::effects::run_trigger;
use super::lock_model;
use super::model::Model;
use crate::ui;

const SOURCE: &str = "pattern";
const LINE_HEIGHT: i32 = 20;

/// Returns the loopback port.
pub fn start_server() -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    // A blocked call must not block the others.
    let spawn_handler = |stream| drop(std::thread::spawn(move || serve_call(stream)));
    std::thread::spawn(move || listener.incoming().flatten().for_each(spawn_handler));
    port
}

fn serve_call(mut stream: TcpStream) -> Option<()> {
    let request: Value = serde_json::from_str(&BufReader::new(&stream).lines().next()?.ok()?).ok()?;
    let (index, method) = (request["element"].as_u64()? as usize, request["method"].as_str()?);
    let result = lock_model().call_method(index, method, &request["argument"]);
    let name = lock_model().elements[index].properties["Name"].clone();
    ui::log_event(json!({
        "event": "call", "method": method, "name": name, "element_count": result.as_ref().map_or(0, count_records),
        "optional_properties": request["argument"]["optional_properties"],
    }));
    while lock_model().elements[index].has_flag("unresponsive") {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    if result.is_ok() && ["Invoke", "DoDefaultAction", "Select"].contains(&method) {
        run_trigger(index, "click");
    }
    let response = result.map_or_else(|code| json!({"error": code}), |result| json!({"result": result}));
    stream.write_all(response.to_string().as_bytes()).ok()
}

/// The number of elements whose properties are in `result`.
fn count_records(result: &Value) -> usize {
    match result {
        Value::Array(records) => records.iter().map(count_records).sum(),
        _ if result["RuntimeId"].is_null() => 0,
        _ => 1 + count_records(&result["children"]),
    }
}

fn matches_condition(record: &Value, condition: &Value) -> bool {
    if let Value::Array(operands) = &condition["and"] {
        return operands.iter().all(|operand| matches_condition(record, operand));
    }
    match (&condition["or"], &condition["not"], condition["property"].as_str()) {
        (Value::Array(operands), ..) => operands.iter().any(|operand| matches_condition(record, operand)),
        (_, operand @ Value::Object(_), _) => !matches_condition(record, operand),
        (.., Some(name)) => record[name] == condition["value"],
        _ => true,
    }
}

impl Model {
    /// The children in the UI Automation tree, which an `opaque` element hides.
    fn list_exposed_children(&self, index: usize) -> impl Iterator<Item = usize> {
        self.list_children(index).filter(move |_| !self.elements[index].has_flag("opaque"))
    }

    fn create_record(&self, index: usize, request: &Value) -> Value {
        if request["properties"] == false {
            return json!({"index": index});
        }
        let (mut record, bounds) = (self.elements[index].properties.clone(), self.compute_screen_bounds(index));
        record["index"] = index.into();
        record["RuntimeId"] = json!([42, self.elements[index].window, index]);
        record["BoundingRectangle"] = json!([bounds.origin.x, bounds.origin.y, bounds.width(), bounds.height()]);
        record["IsOffscreen"] = self.is_offscreen(index).into();
        record["HasKeyboardFocus"] = (self.focus == Some(index)).into();
        if request["descendants"] == true {
            record["children"] =
                self.list_exposed_children(index).map(|child| self.create_record(child, request)).collect();
        }
        record
    }

    /// The error is an `HRESULT`.
    fn call_method(&mut self, index: usize, method: &str, argument: &Value) -> Result<Value, u32> {
        let element = &self.elements[index];
        // A virtualized item is a placeholder that supports only being realized.
        let is_placeholder = self.is_virtualized(index) && !element.has_flag("realized");
        match method {
            "GetCurrentPattern" if is_placeholder => return Ok(json!(["VirtualizedItem"])),
            "Realize" => {}
            _ if is_placeholder || element.has_flag("hidden") => return Err(UIA_E_ELEMENTNOTAVAILABLE),
            _ => {}
        }
        if let Some(code) = element.properties["errors"][method].as_u64() {
            return Err(code as u32);
        }
        let [first, second] = [0, 1].map(|part| argument[part].as_i64().unwrap_or(0));
        Ok(match method {
            "ElementFromHandle" => index.into(),
            "ElementFromPoint" if element.has_flag("opaque") => index.into(),
            "ElementFromPoint" => self.find_element_at(index, point2(first as i32, second as i32), |_| true).into(),
            "BuildUpdatedCache" | "GetCurrentPropertyValue" => self.create_record(index, argument),
            "GetParentElement" => element.parent.map(|parent| self.create_record(parent, argument)).into(),
            "FindAllBuildCache" => {
                let is_match =
                    |&child: &usize| matches_condition(&self.create_record(child, &json!({})), &argument["condition"]);
                self.list_exposed_children(index)
                    .filter(is_match)
                    .map(|child| self.create_record(child, argument))
                    .collect()
            }
            "GetJavaContext" | "GetJavaText" => {
                let mut record = self.create_record(index, argument);
                (record["children"], record["selection"]) =
                    (self.list_children(index).collect(), json!(element.selection));
                record
            }
            "GetCurrentPattern" => element.properties["patterns"].clone(),
            "FindItemByProperty" => element
                .children
                .iter()
                .copied()
                .find(|&child| self.elements[child].properties["Name"] == *argument)
                .into(),
            "GetItem" => {
                let is_match = |&child: &usize| {
                    let cell = &self.elements[child].properties;
                    cell["GridItemRow"] == first && cell["GridItemColumn"] == second
                };
                let cell = element.children.iter().copied().find(is_match).ok_or(E_INVALIDARG.0 as u32)?;
                self.elements[cell].properties["realized"] = true.into();
                cell.into()
            }
            "DocumentRange" => json!([0, element.count_chars()]),
            "GetSelection" => json!(element.selection),
            "GetText" => element.slice_value([first as usize, second as usize]).into(),
            "MoveEndpoint" => Value::Null,
            _ if element.properties["IsEnabled"] == false => return Err(UIA_E_ELEMENTNOTENABLED),
            _ => {
                self.perform_action(index, method, argument);
                Value::Null
            }
        })
    }

    fn perform_action(&mut self, index: usize, method: &str, argument: &Value) {
        match method {
            "Invoke" | "DoDefaultAction" => self.log_event("click", index, Value::Null, SOURCE),
            "Toggle" => self.toggle(index, SOURCE),
            "Select" => self.select(index, SOURCE),
            "Expand" | "Collapse" => self.set_expanded(index, method == "Expand", SOURCE),
            "SetValue" => {
                self.elements[index].selection = [0, self.elements[index].count_chars()];
                self.replace_selection(index, argument.as_str().unwrap(), SOURCE);
            }
            "SetRangeValue" => {
                self.set_property(index, "RangeValueValue", argument.clone());
                // A whole number is logged as an integer.
                let number = argument.as_f64().unwrap().to_string().parse().unwrap();
                self.log_event("value", index, number, SOURCE);
            }
            "SelectText" => {
                let selection = serde_json::from_value(argument.clone()).unwrap();
                self.elements[index].selection = selection;
                self.log_event("selection", index, self.elements[index].slice_value(selection).into(), SOURCE);
            }
            "SetFocus" if self.elements[index].parent.is_none() => {}
            "SetFocus" => self.set_focus(index),
            "Realize" => self.elements[index].properties["realized"] = true.into(),
            "ScrollIntoView" => self.scroll_into_view(index),
            "Scroll" => {
                let is_amount = |amount: ScrollAmount| i32::from(argument[1] == amount.0);
                let line_count = is_amount(ScrollAmount_SmallIncrement) - is_amount(ScrollAmount_SmallDecrement);
                self.scroll_container(index, line_count * LINE_HEIGHT);
            }
            _ => panic!("unknown method {method}"),
        }
    }
}
