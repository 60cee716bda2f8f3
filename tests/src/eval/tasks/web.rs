//! Web apps in Chromium and Firefox.

use super::compare_lists;
use crate::eval::{Task, Workspace};
use crate::{Toolkit, json};

fn open_expense_form(workspace: &mut Workspace, browser: Toolkit) {
    workspace.open_web_app(browser, "Expenses", include_str!("../../../fixtures/eval/expenses.html"));
}

pub const TASKS: &[Task] = &[
    Task {
        id: "web-expense-form",
        instruction: "在浏览器里登记一笔报销：事由“客户拜访”，金额 386.5，类别 Travel，日期 2027-01-05，有发票（Receipt）。",
        is_held_out: false,
        prepare: |workspace| open_expense_form(workspace, Toolkit::Chromium),
        check: |workspace| {
            let expected = json!({"purpose": "客户拜访", "amount": "386.5", "category": "Travel", "date": "2027-01-05", "receipt": "on"});
            compare_lists(&workspace.list_saved_records(), &[expected])
        },
        solve: |workspace| {
            let steps = json!([
                {"action": "set_value", "name": "Purpose", "value": "客户拜访"},
                {"action": "set_value", "name": "Amount", "value": "386.5"},
                {"action": "select", "name": "Category", "value": "Travel"},
                {"action": "set_value", "name": "Date", "value": "2027-01-05"},
                {"action": "check", "name": "Receipt"},
                {"action": "click", "name": "Add expense"},
            ]);
            workspace.run_steps("Expenses", steps);
        },
    },
    Task {
        id: "web-several-expenses",
        instruction: "Add three expenses in the browser, in this order, all in the category Meals and with no date: \
                      Breakfast 12, Lunch 23, Dinner 41.",
        is_held_out: false,
        prepare: |workspace| open_expense_form(workspace, Toolkit::Firefox),
        check: |workspace| {
            let create_record =
                |(purpose, amount)| json!({"purpose": purpose, "amount": amount, "category": "Meals", "date": ""});
            compare_lists(&workspace.list_saved_records(), &MEALS.map(create_record))
        },
        solve: |workspace| {
            workspace.run_steps(
                "Expenses",
                json!([{"action": "click", "role": "textbox", "name": "Purpose", "delivery": "foreground"}]),
            );
            for (purpose, amount) in MEALS {
                workspace.type_text("Expenses", &format!("{purpose}\t{amount}\t"));
                workspace.press_keys("Expenses", "Down shift+Tab shift+Tab Return");
            }
        },
    },
    Task {
        id: "web-assign-urgent-tickets",
        instruction: "在浏览器里把所有 Urgent 的工单分给 Network 组。",
        is_held_out: false,
        prepare: |workspace| {
            workspace.open_web_app(Toolkit::Chromium, "Tickets", include_str!("../../../fixtures/eval/tickets.html"))
        },
        check: |workspace| {
            let mut records = workspace.list_saved_records();
            records.sort_by_key(|record| record["ticket"].as_u64());
            compare_lists(&records, &[42, 233].map(|ticket| json!({"ticket": ticket, "team": "Network"})))
        },
        solve: |workspace| {
            workspace.run_steps(
                "Tickets",
                json!([{"action": "click", "role": "heading", "name": "Tickets", "delivery": "foreground"}]),
            );
            workspace.press_keys("Tickets", "Tab*42 Return n Tab Return Tab*191 Return n Tab Return");
        },
    },
];

const MEALS: [(&str, &str); 3] = [("Breakfast", "12"), ("Lunch", "23"), ("Dinner", "41")];
