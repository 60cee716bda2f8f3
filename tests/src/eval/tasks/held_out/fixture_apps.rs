//! Web apps in Chromium and Firefox, a Swing app and a Tk app.

use std::collections::BTreeMap;

use super::include_fixture;
use crate::eval::tasks::{check_lines, compare_lists};
use crate::eval::{Task, Workspace};
use crate::{FixtureApp, Toolkit, Value, json};

const SHOP_TITLE: &str = "企业采购商城";

pub const CHROMIUM_TASK: Task = Task {
    id: "web-order-monitors",
    instruction: "在采购商城里给成都研发中心订 3 台显示器：要 27 英寸、4K、带 USB-C 接口的，在有货的里面挑最便宜的一款。\
                  这一单只买显示器，开增值税专用发票，成本中心填 RD-2207，然后提交订单。",
    is_held_out: true,
    prepare: |workspace| workspace.open_web_app(Toolkit::Chromium, SHOP_TITLE, include_fixture!("chromium.html")),
    check: |workspace| {
        let order =
            json!({"items": ["远景 V27C × 3"], "address": "成都研发中心", "invoice": "专用", "costCenter": "RD-2207"});
        compare_lists(&workspace.list_saved_records(), &[order])
    },
    solve: |workspace| {
        let steps = json!([
            {"action": "click", "role": "link", "name": "下一页"},
            {"action": "click", "name": "加入购物车：远景 V27C"},
            {"action": "click", "role": "link", "name": "购物车"},
            {"action": "click", "name": "移除：无线键鼠套装"},
            {"action": "set_value", "name": "数量：远景 V27C", "value": "3"},
            {"action": "click", "name": "去结算"},
            {"action": "select", "role": "combobox", "name": "收货地址", "value": "成都研发中心"},
            {"action": "check", "role": "radio", "name": "增值税专用发票"},
            {"action": "click", "role": "textbox", "name": "成本中心", "delivery": "foreground"},
        ]);
        workspace.run_steps(SHOP_TITLE, steps);
        // The default policy leaves placing an order to the user.
        workspace.type_text(SHOP_TITLE, "RD-2207\n");
    },
};

/// The last saved record of each item, sorted by item. The first word or field of a record identifies its item.
fn list_final_records(workspace: &mut Workspace) -> Vec<Value> {
    let get_item = |record: &Value| record.to_string().split([' ', ',']).next().map(str::to_owned);
    let records = workspace.list_saved_records().into_iter().map(|record| (get_item(&record), record));
    BTreeMap::from_iter(records).into_values().collect()
}

const CONSOLE_TITLE: &str = "Domain Console";
const MINUTES: &str = include_fixture!("firefox.txt");
const UNUSED_DOMAINS: [&str; 2] = ["summer-tasting.example", "win-a-grinder.example"];

pub const FIREFOX_TASK: Task = Task {
    id: "web-stop-renewals",
    instruction: "The minutes of our budget meeting are open in the text editor. Carry out what we decided about the \
                  domains, in the console that is open in the browser.",
    is_held_out: true,
    prepare: |workspace| {
        workspace.open_web_app(Toolkit::Firefox, CONSOLE_TITLE, include_fixture!("firefox.html"));
        workspace.open_text_file("minutes.txt", MINUTES);
    },
    check: |workspace| {
        compare_lists(&list_final_records(workspace), &UNUSED_DOMAINS.map(|domain| format!("{domain} off")))?;
        check_lines(workspace, "minutes.txt", &Vec::from_iter(MINUTES.lines()))
    },
    solve: |workspace| {
        workspace.activate_window(CONSOLE_TITLE);
        for domain in UNUSED_DOMAINS {
            let steps = json!([
                {"action": "click", "role": "link", "name": domain},
                {"action": "click", "role": "link", "name": "Billing"},
                {"action": "click", "name": "Turn off renewal"},
                {"action": "check", "role": "checkbox", "name": "I understand"},
                {"action": "click", "name": "Confirm"},
                {"action": "click", "name": "All domains"},
            ]);
            workspace.run_steps(CONSOLE_TITLE, steps);
        }
    },
};

const REGISTER_TITLE: &str = "Asset Register";

pub const SWING_TASK: Task = Task {
    id: "swing-retire-laptops",
    instruction: "We gave away the training center's laptops whose warranty ended before 2026. Mark them as retired in \
                  the asset register, with the note \"Donated\".",
    is_held_out: true,
    prepare: |workspace| {
        workspace.env.write_file("assets.tsv", include_fixture!("swing.tsv"));
        let app = FixtureApp::start_swing(&workspace.env, "Swing", include_fixture!("Swing.java"));
        workspace.attach_fixture(app, REGISTER_TITLE);
    },
    check: |workspace| {
        compare_lists(&list_final_records(workspace), &["A-1069,Retired,Donated", "A-1260,Retired,Donated"])
    },
    solve: |workspace| {
        for (keys, title) in
            [("ctrl+Home Down*9 alt+e", "Edit A-1069"), ("shift+Tab ctrl+End Up*11 alt+e", "Edit A-1260")]
        {
            workspace.press_keys(REGISTER_TITLE, keys);
            workspace.press_keys(title, "shift+Tab shift+Tab r Tab");
            workspace.type_text(title, "Donated\n");
        }
    },
};

const PLANNER_TITLE: &str = "Delivery Planner";
const PHONE_MESSAGES: &str = include_fixture!("tk.txt");

pub const TK_TASK: Task = Task {
    id: "tk-reschedule-delivery",
    instruction: "One of the phone messages in the open text file is about a delivery next week. Update the Delivery \
                  Planner as the customer asked.",
    is_held_out: true,
    prepare: |workspace| {
        workspace.open_text_file("messages.txt", PHONE_MESSAGES);
        workspace.attach_fixture(FixtureApp::start_script(&workspace.env, "eval/held_out/tk.py", &[]), PLANNER_TITLE);
    },
    check: |workspace| {
        let expected = json!(["7507", "Thursday", "Afternoon", ["Call before arrival"]]);
        compare_lists(&list_final_records(workspace), &[expected])?;
        check_lines(workspace, "messages.txt", &Vec::from_iter(PHONE_MESSAGES.lines()))
    },
    solve: |workspace| {
        workspace.press_keys(PLANNER_TITLE, "Down*51 Return");
        workspace.press_keys("Reschedule order 7507", "Down Down*2 Return Tab*2 space Tab*2 space Tab*2 space");
    },
};
