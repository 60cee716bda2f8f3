use super::*;

pub fn build_workbook() -> String {
    let orders = (1..=500).map(|number| build_row(&["Alpha Paper Ltd", if number == 477 { "OVERDUE" } else { "ok" }]));
    format!(
        r#"<table:table table:name="Orders">{}</table:table>
           <table:table table:name="Tom's notes" table:protected="true">{}</table:table>
           <table:table table:name="Pay" table:protected="true">
             <table:table-column table:number-columns-repeated="3"/><table:table-column table:visibility="collapse"/>
             <table:table-row>
               <table:table-cell><text:p>Salary</text:p></table:table-cell>
               <table:table-cell table:style-name="HiddenCell"><text:p>classified cell</text:p></table:table-cell>
               <table:table-cell table:style-name="HiddenFormula" table:formula='=LEN("classified")' office:value-type="float" office:value="10"/>
               <table:table-cell><text:p>classified column</text:p></table:table-cell>
             </table:table-row>
           </table:table>"#,
        orders.collect::<String>(),
        build_row(&["was overdue"])
    )
}

fn read_rows(client: &mut McpClient, window: &str, range: &str) -> Value {
    client.find_elements(window, json!({"name": range, "max_tokens": 10_000})).assert_ok().data()["rows"].clone()
}

pub fn check_sheet_reads(client: &mut McpClient, window: &str) {
    let search = client.find_elements(window, json!({"value": "OVERDUE"})).assert_ok();
    let names = Vec::from_iter(search.get_array("matches").iter().map(|element| element["name"].clone()));
    assert_eq!(names, ["B477", "'Tom''s notes'!A1"]);
    let search = client.find_elements(window, json!({"role": "cell", "value": "OVERDUE"})).assert_ok();
    assert_eq!((search.get_array("matches").len(), &search.data()["truncated"]), (2, &json!(false)), "{}", search.text);
    assert_eq!(read_rows(client, window, "B476:C477"), json!([["ok", ""], ["OVERDUE", ""]]));
    assert_eq!(read_rows(client, window, "'Tom''s notes'!A:A"), json!([["was overdue"]]));
    let sheet = read_first_match(client, window, json!({"role": "table"}));
    assert_eq!((sheet.get_array("rows").len(), &sheet.data()["truncated"]), (500, &json!(false)));
}

/// `displayed_number` is how the locale displays 1.5.
pub fn check_block_write(client: &mut McpClient, window: &str, path: &Path, displayed_number: &str) {
    let texts = ["00417", "Alpha", "发票 😀", "a - b (c) \"q\" 1/2", "teh", "1,5", "TRUE", "12345678901234567"];
    let block = format!("{}\t1.5\t2027-01-02\n", texts.join("\t")).repeat(40);
    set_value(client, window, "A501", &block).assert_verified();
    let expected = Vec::from_iter(texts.into_iter().chain([displayed_number, "2027-01-02"]));
    assert_eq!(read_rows(client, window, "A501:J540"), json!(vec![expected; 40]));
    set_value(client, window, "K501:K540", "=IF(I501>1,I501*2,'Tom''s notes'!$A$1)").assert_verified();
    let cell = read_first_match(client, window, json!({"name": "K540"}));
    assert_eq!((cell.get_string("text"), cell.get_string("formula")), ("3", "=IF(I540>1,I540*2,'Tom''s notes'!$A$1)"));
    let file = save_document(client, window, path, "00417");
    for stored in
        [">00417<", ">Alpha<", ">发票 😀<", ">teh<", r#"office:value="1.5""#, r#"date-value="2027-01-02""#, "of:=IF("]
    {
        assert_eq!(file.matches(stored).count(), 40, "{stored}");
    }
    press_key(client, window, "ctrl+z");
    press_key(client, window, "ctrl+z");
    wait_until("two undo steps to remove two writes", || {
        read_rows(client, window, "A501:K540") == json!(vec![[""; 11]; 40])
    });
}

/// Names a cell by its row, and sorts by a column that the Sort dialog's drop-down list chooses.
pub fn check_records(client: &mut McpClient, window: &str) {
    client.run_action(window, json!({"action": "select", "name": "G1"})).assert_verified();
    let written = set_value(client, window, "G1", "Item\tCount\nInk\t1\nCap\t2\nPen\t3").assert_verified();
    written.assert_text_contains(r#""Item" focused"#);
    let steps = json!([
        {"action": "set_value", "name": "Count", "row": "Ink", "value": "9"},
        {"action": "select", "name": "G1:H4"},
        {"action": "menu", "value": "Data > Sort..."},
        {"action": "select", "name": "Sort Key 1", "value": "Count"},
        {"action": "click", "name": "OK"},
    ]);
    client.run_sequence(window, steps).assert_ok();
    wait_until("the sorted rows", || read_rows(client, window, "G2:G4") == json!([["Cap"], ["Pen"], ["Ink"]]));
}

pub fn check_refused_writes(client: &mut McpClient, window: &str) {
    set_value(client, window, "'Tom''s notes'!A1", "x")
        .assert_not_sent("NOT_EDITABLE")
        .assert_text_contains("protected");
    client.run_action(window, json!({"action": "select", "name": "D2:E3"})).assert_verified();
    press_key(client, window, "F2");
    client.run_action(window, json!({"action": "type", "text": "draft"})).assert_ok();
    set_value(client, window, "D2:D3", "x").assert_not_sent("NOT_EDITABLE").assert_text_contains("edit mode");
    press_key(client, window, "Escape");
}

pub fn check_formula_guard(client: &mut McpClient, window: &str) {
    set_value(client, window, "D1", "=INDIRECT(A1)").assert_not_sent("APPROVAL_DENIED");
    set_value(client, window, "D1", r#"=INDIRECT("B"&477)"#).assert_verified().assert_text_contains("OVERDUE");
    client
        .run_action(window, json!({"action": "type", "text": "=SERVICIOWEB(A1)\n"}))
        .assert_not_sent("APPROVAL_DENIED");
}

pub fn check_hidden_cells(client: &mut McpClient, window: &str) {
    let expected = json!([["Salary", "[hidden]", "[hidden formula]", "[hidden]"]]);
    assert_eq!(client.find_elements(window, json!({"name": "Pay!A1:D1", "formulas": true})).data()["rows"], expected);
    client.run_action(window, json!({"action": "select", "name": "Pay!A1"})).assert_verified();
    wait_until("the sheet to be in view", || client.observe_window(window, json!({})).text.contains("Salary"));
    let search =
        client.find_elements(window, json!({"value": "lassifie", "formulas": true, "source": "tree"})).assert_ok();
    assert_eq!(search.data()["matches"], json!([]));
    assert_eq!(read_first_match(client, window, json!({"name": "C1"})).get_string("text"), "10");
    assert!(!client.transcript.contains("classified"), "{}", client.transcript);
    client.run_action(window, json!({"action": "select", "name": "Orders!A1"})).assert_verified();
}

/// LibreOffice is killed while the formula that it is writing waits for a local server.
pub fn check_exit_during_write(client: &mut McpClient) {
    let window = client.wait_for_window("orders.fods");
    let pid = client.list_windows().into_iter().find(|listed| listed["window_id"] == window).unwrap()["pid"]
        .as_u64()
        .unwrap();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let value = format!("x\t=WEBSERVICE(\"http://{}/\")", server.local_addr().unwrap());
    std::thread::spawn(move || {
        let _connection = server.accept().unwrap();
        ChildGuard::send_signal(pid as u32, "KILL");
    });
    client.scripted_approvals.push_back(ScriptedApproval::Accept);
    let reply = set_value(client, &window, "E1:F1", &value).assert_text_contains("It may have exited");
    assert_eq!(reply.outcome(), "uncertain", "{}", reply.text);
}
