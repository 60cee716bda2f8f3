//! The checks of UI Automation's control patterns. The window has a control for each, which its `ready` event announces.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Fixture, SkipReason, TestReport};

pub(super) async fn check_patterns(report: &mut TestReport, fixture: &Fixture<'_>) -> Result<()> {
    let Some(has_patterns) = fixture.read_events().iter().find_map(|event| event["patterns"].as_bool()) else {
        return Ok(());
    };
    for (name, mut arguments, expected_value) in [
        ("Invoke pattern", json!({"action": "click"}), json!(true)),
        ("Toggle pattern", json!({"action": "check"}), json!(true)),
        ("SelectionItem pattern", json!({"action": "check"}), json!(true)),
        ("ExpandCollapse pattern", json!({"action": "expand"}), json!(true)),
        ("Value pattern", json!({"action": "set_value", "value": "值"}), json!("值")),
        ("RangeValue pattern", json!({"action": "set_value", "value": "7.5"}), json!(7.5)),
        ("Legacy pattern", json!({"action": "click"}), json!(true)),
        ("Text pattern", json!({"action": "select_text", "text": "two"}), json!([4, 7])),
        ("Scroll pattern", json!({"action": "scroll", "direction": "down", "amount": 1}), json!(true)),
        // Reaching this item takes the ItemContainer, VirtualizedItem and ScrollItem patterns.
        ("VirtualizedItem pattern", json!({"action": "scroll_to"}), json!(true)),
        // Only the Grid pattern returns this cell, and the GridItem pattern gives its position.
        ("Grid pattern", json!({"name": "A2", "source": "tree"}), json!(true)),
    ] {
        let tool = if arguments["action"].is_null() { "find" } else { "action" };
        if tool == "action" {
            (arguments["name"], arguments["exact"], arguments["delivery"]) =
                (name.into(), true.into(), "background".into());
        }
        let check = async {
            ensure!(has_patterns, SkipReason("this system's UI Automation has no control patterns".into()));
            fixture
                .check_call(tool, arguments, &json!({"event": "pattern", "name": name, "value": expected_value}))
                .await
        };
        report.run_check(name, check).await?;
    }
    Ok(())
}
