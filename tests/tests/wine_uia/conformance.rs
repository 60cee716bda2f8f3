//! The conformance suite on a model of the common fixture that has only UI Automation elements.

use deskhand_tests::conformance::run_suite_on_app;
use deskhand_tests::{TestEnvironment, Toolkit, Value, json};

use crate::replay::*;

const WS_EX_NOACTIVATE: u32 = 0x0800_0000;
const COLORS: [&str; 3] = ["Red", "Green", "Blue"];
const POPUP_TITLES: [&str; 5] = ["File popup", "Recent popup", "Edit popup", "Context popup", "Color popup"];

/// The cases that work with `delivery: "background"`. The others need real input, or open a popup.
const BACKGROUND_CASES: [&str; 14] = [
    "`click` a button",
    "`click` one of two buttons with the same name",
    "`click` with `verify_text`",
    "`perform`",
    "`check`, `uncheck`",
    "`check` a radio button",
    "`select` in a combo box",
    "`set_value` of a slider",
    "`expand`, `collapse`",
    "`select` a list row",
    "`scroll_to`",
    "`click` a row out of view",
    "`set_value` of a field",
    "`select_text`",
];

fn create_log_effect(target: &str, event: &str) -> Value {
    json!({"do": "log", "target": target, "event": event})
}

fn list_close_effects() -> Vec<Value> {
    POPUP_TITLES.map(|title| create_effect("hide", title)).into()
}

fn create_fields() -> Vec<Value> {
    let fields = [
        ("Field", json!({"on": {"key_13": [create_log_effect("Field", "activate")]}})),
        ("Second", json!({})),
        ("Digits", json!({"digits_only": true})),
        ("Fixed", json!({"ValueValue": "constant", "ValueIsReadOnly": true})),
        ("Password", json!({"IsPassword": true})),
    ];
    let create_field =
        |(row, (name, fields))| create_element("Edit", name, "Text Value", [20, 80 + 30 * row, 300, 26], fields);
    let notes =
        create_element("Document", "Notes", "Text Value", [20, 230, 300, 80], json!({"IsKeyboardFocusable": true}));
    (0..).zip(fields).map(create_field).chain([notes]).collect()
}

fn create_buttons() -> Vec<Value> {
    let create_click = |fields, effects| json!({"events": {"click": fields}, "on": {"click": effects}});
    let open_dialog = json!([{"do": "show", "target": "Question", "modal": true}, create_effect("focus", "Answer")]);
    let radio_events = json!({"events": {"select": {"event": "toggle"}}});
    let buttons = [
        ("Button", "Press", "Invoke", create_click(json!({}), json!([create_effect("count", "status")]))),
        ("Button", "Twin", "Invoke", create_click(json!({"index": 0}), json!([]))),
        ("Button", "Twin", "Invoke", create_click(json!({"index": 1}), json!([]))),
        ("Button", "Disabled", "Invoke", json!({"IsEnabled": false, "events": {"click": {}}})),
        ("Button", "Delete", "Invoke", create_click(json!({}), json!([]))),
        ("Button", "支付", "Invoke", create_click(json!({}), json!([]))),
        ("Button", "Ask", "Invoke", create_click(json!({}), open_dialog)),
        ("Button", "Context", "Invoke", json!({"on": {"right_click": [create_effect("show", "Context popup")]}})),
        ("CheckBox", "Option", "Toggle", json!({})),
        ("CheckBox", "Stuck", "Toggle", json!({"rejects_toggle": true, "events": {"toggle": {"event": "refused"}}})),
        (
            "RadioButton",
            "Small",
            "SelectionItem",
            merge_fields(radio_events.clone(), json!({"IsKeyboardFocusable": true})),
        ),
        ("RadioButton", "Large", "SelectionItem", merge_fields(radio_events, json!({"IsKeyboardFocusable": true}))),
        ("Button", "More", "ExpandCollapse", json!({"ExpandCollapseExpandCollapseState": 0})),
        ("Slider", "Volume", "RangeValue", json!({"RangeValueValue": 0.0})),
        ("Text", "Pressed 0 times", "", json!({"AutomationId": "status"})),
    ];
    let create_button = |(index, (control_type, name, patterns, fields)): (i32, _)| {
        create_element(control_type, name, patterns, [20 + index % 4 * 90, 320 + index / 4 * 34, 84, 28], fields)
    };
    (0..).zip(buttons).map(create_button).collect()
}

fn get_popup_item_bounds(row: i32) -> [i32; 4] {
    [0, 30 * row, 160, 30]
}

fn create_color_options(is_offscreen: bool) -> Vec<Value> {
    let create_option = |(row, color)| {
        let effects = [vec![create_set_effect("Color", json!({"ValueValue": color}))], list_close_effects()].concat();
        let fields = json!({
            "IsOffscreen": is_offscreen, "IsKeyboardFocusable": false, "on": {"click": effects},
            "events": {"select": {"name": "Color", "value": color}},
        });
        create_element("ListItem", color, "SelectionItem", get_popup_item_bounds(row), fields)
    };
    (0..).zip(COLORS).map(create_option).collect()
}

fn create_list() -> Value {
    let create_row = |index: i32| {
        let name = format!("Row {}", index + 1);
        let fields = json!({"events": {"select": {"name": "Rows", "value": name}}});
        create_element("ListItem", &name, "ScrollItem SelectionItem", [420, 80 + 20 * index, 300, 20], fields)
    };
    let fields = json!({"ScrollVerticallyScrollable": true, "children": Vec::from_iter((0..200).map(create_row))});
    create_element("List", "Rows", "Scroll", [420, 80, 300, 200], fields)
}

/// An item opens the popup that is named after it, if there is one.
fn create_menu_item(name: &str, bounds: [i32; 4]) -> Value {
    let popup = format!("{name} popup");
    if POPUP_TITLES.contains(&popup.as_str()) {
        let fields = json!({"ExpandCollapseExpandCollapseState": 0, "on": {"click": [create_effect("show", &popup)]}});
        return create_element("MenuItem", name, "ExpandCollapse", bounds, fields);
    }
    let fields = json!({"events": {"click": {"event": "menu"}}, "on": {"click": list_close_effects()}});
    create_element("MenuItem", name, "Invoke", bounds, fields)
}

fn create_fixture_window(title: &str, children: Vec<Value>, fields: Value) -> Value {
    let class = if fields["save_bits"] == true { "Popup" } else { "Form" };
    let mut window = create_window(class, title, "DirectUI", children, fields);
    window["root"]["events"] = json!({"click": null, "key_down": null});
    window
}

fn create_popup(title: &str, position: [i32; 2], control_type: &str, items: Vec<Value>) -> Value {
    let height = 30 * items.len() as i32;
    let container = create_element(control_type, "", "", [0, 0, 160, height], json!({"children": items}));
    let fields = json!({
        "owner": Toolkit::Win32.title(), "hidden": true, "style": WS_POPUP, "save_bits": true,
        "extended_style": WS_EX_TOOLWINDOW | WS_EX_NOACTIVATE, "position": position, "size": [160, height],
    });
    create_fixture_window(title, vec![container], fields)
}

fn create_menu(title: &str, position: [i32; 2], names: &[&str]) -> Value {
    let items = (0..).zip(names).map(|(row, name)| create_menu_item(name, get_popup_item_bounds(row)));
    create_popup(title, position, "Menu", items.collect())
}

fn create_common_fixture() -> Value {
    let menus = [create_menu_item("File", [20, 44, 60, 26]), create_menu_item("Edit", [80, 44, 60, 26])];
    let combo_box = json!({
        "ValueValue": "Red", "ValueIsReadOnly": true, "ExpandCollapseExpandCollapseState": 0,
        "children": create_color_options(true), "on": {"click": [create_effect("show", "Color popup")]},
    });
    let others = vec![
        create_element("MenuBar", "", "", [20, 44, 300, 26], json!({"children": menus})),
        create_element("ComboBox", "Color", "ExpandCollapse Value", [20, 470, 160, 26], combo_box),
        create_list(),
        create_element(
            "Pane",
            "Pad",
            "",
            [420, 300, 300, 200],
            json!({"IsKeyboardFocusable": true, "logs_input": true}),
        ),
    ];
    let mut main =
        create_fixture_window(Toolkit::Win32.title(), [create_fields(), create_buttons(), others].concat(), json!({}));
    main["root"]["on"] = json!({"key_27": list_close_effects(), "key_ctrl_83": [create_log_effect("Save", "menu")]});
    let accept = json!([
        create_log_effect("Answer", "dialog"),
        create_effect("hide", "Question"),
        create_effect("focus", "Ask")
    ]);
    let dialog_controls = vec![
        create_element("Edit", "Answer", "Text Value", [20, 50, 200, 26], json!({})),
        create_button("OK", [20, 90, 100, 28], accept),
    ];
    let dialog = json!({
        "owner": Toolkit::Win32.title(), "hidden": true, "style": WS_POPUP | WS_CAPTION, "position": [200, 200], "size": [340, 140],
    });
    let windows = [
        main,
        create_fixture_window("Question", dialog_controls, dialog),
        create_menu("File popup", [60, 112], &["New", "Recent", "Save"]),
        create_menu("Recent popup", [222, 142], &["Alpha", "Beta"]),
        create_menu("Edit popup", [120, 112], &["Mark"]),
        create_menu("Context popup", [400, 430], &["Duplicate", "Inspect"]),
        create_popup("Color popup", [60, 538], "List", create_color_options(false)),
    ];
    create_dump("form", windows)
}

#[test]
#[ignore = "it takes minutes, so only `cargo xtask cross --extended` runs it"]
fn ui_automation_conforms() {
    let env = TestEnvironment::start();
    register_fake_client();
    let exclusions = [("`mouse_down`, `mouse_up`", "Wine does not keep the pointer position of injected input")];
    let start_app = || start_replayed_app(&env, &create_common_fixture()).0;
    let matrix = run_suite_on_app(&env, env.connect_client(), Toolkit::Win32, &exclusions, start_app);
    assert_eq!(matrix.list_background_cases(), BACKGROUND_CASES);
}
