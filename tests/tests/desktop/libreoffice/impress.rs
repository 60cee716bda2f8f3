use super::*;

pub fn build_slides() -> String {
    let build_frame = |class: &str, top: u32, text: &str| {
        format!(
            r#"<drawing:frame presentation:class="{class}" presentation:style-name="Default-{class}" svg-compatible:x="1cm" svg-compatible:y="{top}cm"
               svg-compatible:width="15cm" svg-compatible:height="3cm"><drawing:text-box><text:p>{text}</text:p></drawing:text-box></drawing:frame>"#
        )
    };
    let build_slide = |title| {
        format!("<drawing:page>{}{}</drawing:page>", build_frame("title", 1, title), build_frame("outline", 5, "Point"))
    };
    [&"Opening ".repeat(260), "Closing"].map(build_slide).concat()
}

pub fn check_presentation(client: &mut McpClient, window: &str, path: &Path) {
    set_value(client, window, "PresentationTitle", "开场 (c)").assert_not_sent("APPROVAL_DENIED");
    client.scripted_approvals.push_back(ScriptedApproval::Accept);
    set_value(client, window, "PresentationTitle", "开场 (c)").assert_verified();
    set_value(client, window, "Slide 2 body", "One\nTwo").assert_verified();
    let slides = read_first_match(client, window, json!({"role": "document", "name": "talk"}));
    assert_eq!(slides.get_string("text"), "# Slide 1: 开场 (c)\n\n- Point\n\n# Slide 2: Closing\n\n- One\n- Two");
    assert!(save_document(client, window, path, "开场 (c)").contains(">Two<"));
}

pub fn check_undo_and_layouts(client: &mut McpClient, window: &str) {
    let read_text = |client: &mut McpClient, name: &str| {
        read_first_match(client, window, json!({"name": name})).get_string("text").to_owned()
    };
    press_key(client, window, "ctrl+z");
    wait_until("one undo step to restore the body", || read_text(client, "Slide 2 body") == "Point");
    assert_eq!(read_text(client, "Slide 1 title"), "开场 (c)");
    set_value(client, window, "Slide 2 layout", "Two columns")
        .assert_not_sent("INVALID_ARGS")
        .assert_text_contains("Title Only");
    set_value(client, window, "Slide 2 layout", "title and 2 content").assert_verified();
    set_value(client, window, "Slide 2 body 2", "Right").assert_verified();
    client.run_action(window, json!({"action": "select", "name": "Slide 2 title"})).assert_verified();
    wait_until("the second slide to be in view", || client.observe_window(window, json!({})).text.contains("Closing"));
    // This name is that of a thumbnail in view.
    client.run_action(window, json!({"action": "select", "name": "Slide 1"})).assert_ok();
    wait_until("the first slide to be in view", || client.observe_window(window, json!({})).text.contains("1 of 2"));
}
