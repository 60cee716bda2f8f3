//! The number of cross-process calls of a read and of an action.
//!
//! How often an action reads the window depends on timing, so its budget is per read.

use deskhand_tests::{TestEnvironment, Value, json, wait_until};

use crate::apps::{create_edge, create_excel};
use crate::replay::{Replay, create_button, create_dump, create_element, create_window};

/// Two for the window's element, and one for its subtree.
const CALLS_PER_READ: usize = 3;
/// Refreshing the element, fetching the pattern and calling it, and the details that the policy reads.
const CALLS_PER_ACTION: usize = 12;
/// The caret of the focused field, which an action reads with each tree.
const CALLS_PER_CARET: usize = 12;

#[derive(Debug)]
struct CallCounts {
    calls: usize,
    reads: usize,
    /// The number of elements whose properties were fetched.
    elements: u64,
}

fn count_calls(replay: &mut Replay, operation: impl FnOnce(&mut Replay)) -> CallCounts {
    replay.app.take_events();
    operation(replay);
    let mut calls = replay.app.take_events();
    calls.retain(|event| event["event"] == "call");
    CallCounts {
        calls: calls.len(),
        reads: calls.iter().filter(|call| call["method"] == "ElementFromHandle").count(),
        elements: calls.iter().filter_map(|call| call["element_count"].as_u64()).sum(),
    }
}

fn create_form(group_count: i32) -> Value {
    let create_group = |index: i32| {
        let bounds = [20 + 70 * (index % 10), 150 + 20 * (index / 10), 70, 20];
        let label = create_element("Text", &format!("Label {index}"), "", bounds, json!({}));
        create_element("Group", "", "", bounds, json!({"children": [label]}))
    };
    let set_status = json!([{"do": "set", "target": "status", "properties": {"Name": "Pressed"}}]);
    let mut children = vec![
        create_button("Press", [20, 50, 100, 30], set_status),
        create_element("Text", "Idle", "", [140, 50, 100, 30], json!({"AutomationId": "status"})),
        create_element("CheckBox", "Option", "Toggle", [260, 50, 100, 30], json!({})),
        create_element("Edit", "Field", "Value Text", [20, 90, 300, 30], json!({})),
    ];
    children.extend((0..group_count).map(create_group));
    create_dump("form", [create_window("Form", "Form", "DirectUI", children, json!({}))])
}

#[test]
fn calls_of_a_read_and_of_an_action_do_not_grow_with_the_window() {
    let env = TestEnvironment::start();
    let group_count = 60;
    let mut replay = Replay::start(&env, &create_form(group_count));
    let observe = |replay: &mut Replay| _ = replay.observe_window().assert_text_contains("Label 59");
    let first_read = count_calls(&mut replay, observe);
    assert!(first_read.calls <= first_read.reads * (CALLS_PER_READ + 1 + 2 * group_count as usize), "{first_read:?}");
    let read = count_calls(&mut replay, observe);
    assert_eq!((read.reads, read.calls), (1, CALLS_PER_READ), "{read:?}");

    let click = count_calls(&mut replay, |replay| {
        _ = replay.run_action(json!({"action": "click", "name": "Press"})).assert_ok()
    });
    assert!(click.calls <= click.reads * CALLS_PER_READ + CALLS_PER_ACTION, "{click:?}");
    let typing = json!({"action": "type", "name": "Field", "text": "abc"});
    let typing = count_calls(&mut replay, |replay| _ = replay.run_action(typing).assert_verified());
    assert!(typing.calls <= typing.reads * (CALLS_PER_READ + CALLS_PER_CARET) + 3 * CALLS_PER_ACTION, "{typing:?}");
    // Once the app has raised an event, one read after an action is enough, unless that event arrives during it.
    let mut actions = ["check", "uncheck"].into_iter().cycle();
    wait_until("an action that reads the window only before and after", || {
        let action = json!({"action": actions.next(), "name": "Option"});
        count_calls(&mut replay, |replay| _ = replay.run_action(action).assert_verified()).reads == 2
    });
    println!("first read: {first_read:?}\nread: {read:?}\nclick: {click:?}\ntyping: {typing:?}");
}

#[test]
fn offscreen_children_are_counted_without_fetching_their_properties() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_edge(300));
    replay.set_properties("RootWebArea", json!({"hidden": false}));
    let unfiltered = replay.observe_window().assert_text_contains("290");
    let counts = count_calls(&mut replay, |replay| {
        assert_eq!(
            replay.observe_window().assert_text_contains("290").data()["elements"],
            unfiltered.data()["elements"]
        );
    });
    // Each of the 10 paragraphs in view is fetched twice: by level, and with its subtree.
    assert!(counts.elements < 40, "{counts:?}");
    replay
        .client
        .find_elements(&replay.window, json!({"name": "Paragraph 299"}))
        .get_element(json!({"name": "Paragraph 299"}));
}

/// A page with `visible_count` paragraphs in view in each of two sections. The second section has more out of view.
fn create_long_page(visible_count: i32) -> Value {
    let create_section = |left: i32, count: i32| {
        let create_paragraph = |index: i32| {
            let bounds = [left, 140 + 400 * index / visible_count, 300, 400 / visible_count];
            let text = create_element("Text", &format!("Line {left}.{index}"), "", bounds, json!({}));
            create_element("Group", "", "", bounds, json!({"children": [text]}))
        };
        create_element(
            "Group",
            "",
            "",
            [left, 140, 300, 400],
            json!({"children": Vec::from_iter((0..count).map(create_paragraph))}),
        )
    };
    let content = [
        create_element("CheckBox", "Option", "Toggle", [20, 100, 100, 30], json!({})),
        create_section(20, visible_count),
        create_section(400, 2 * visible_count + 20),
    ];
    let page = create_element("Document", "Page", "Scroll", [8, 90, 784, 450], json!({"children": content}));
    create_dump("form", [create_window("Form", "Long page", "Chrome", vec![page], json!({}))])
}

#[test]
fn calls_do_not_grow_with_a_window_that_has_offscreen_content() {
    let env = TestEnvironment::start();
    let [small, large] = [4, 20].map(|visible_count| {
        let mut replay = Replay::start(&env, &create_long_page(visible_count));
        let last_line = format!("Line 400.{}", 2 * visible_count + 19);
        let observe = |replay: &mut Replay| _ = replay.observe_window().assert_text_contains("Line 400.3");
        let search = |replay: &mut Replay| {
            replay
                .client
                .find_elements(&replay.window, json!({"name": last_line}))
                .get_element(json!({"name": last_line}));
        };
        // The first read of any content is by level.
        observe(&mut replay);
        search(&mut replay);
        let (read, search) = (count_calls(&mut replay, observe), count_calls(&mut replay, search));
        let check = json!({"action": "check", "name": "Option"});
        let action = count_calls(&mut replay, |replay| _ = replay.run_action(check).assert_verified());
        assert!(action.calls <= action.reads * read.calls + CALLS_PER_ACTION, "{action:?} {read:?}");
        println!("read: {read:?}\nsearch: {search:?}\naction: {action:?}");
        [read.calls, search.calls]
    });
    assert_eq!(small, large);
}

#[test]
fn optional_properties_are_requested_only_from_providers_that_fill_them() {
    let env = TestEnvironment::start();
    let mut dump = create_excel();
    let heading = json!({"FrameworkId": "Chrome", "AriaRole": "heading"});
    let root_children = dump["windows"][0]["root"]["children"].as_array_mut().unwrap();
    root_children.push(create_element("Text", "Add-in", "", [20, 520, 200, 30], heading));
    let mut replay = Replay::start(&env, &dump);
    replay.observe_window().get_element(json!({"role": "heading", "name": "Add-in"}));
    for (name, expected_properties) in [("Book1 - Excel", json!(["LegacyIAccessibleState"])), ("Grid", json!([]))] {
        let call = replay.app.wait_for_event(json!({"event": "call", "method": "FindAllBuildCache", "name": name}));
        assert_eq!(call["optional_properties"], expected_properties, "{name}");
    }
}
