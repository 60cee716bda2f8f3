//! DB Browser for SQLite (Qt).

use super::{compare_lists, run_sql};
use crate::eval::{Task, Workspace};
use crate::json;

const FILE: &str = "shop.db";

/// Creates a database with the SQL `statements`, and opens it.
pub fn open_database(workspace: &mut Workspace, file_name: &str, statements: &[&str]) {
    run_sql(workspace, file_name, statements).unwrap();
    workspace.env.write_file(".config/sqlitebrowser/sqlitebrowser.conf", "[checkversion]\nenabled=false\n");
    workspace.open_app(workspace.env.create_command("sqlitebrowser").arg(file_name), file_name);
}

pub const TASKS: &[Task] = &[Task {
    id: "database-update-row",
    instruction: "In the open database, set the stock of the product Kettle to 18, and write the change.",
    is_held_out: false,
    prepare: |workspace| {
        let create = "CREATE TABLE products (name TEXT, stock INTEGER)";
        open_database(workspace, FILE, &[create, "INSERT INTO products VALUES ('Kettle', 4), ('Teapot', 7)"]);
    },
    check: |workspace| {
        let rows = run_sql(workspace, FILE, &["SELECT * FROM products ORDER BY name"])?;
        compare_lists(&rows, &[json!(["Kettle", 18]), json!(["Teapot", 7])])
    },
    solve: |workspace| {
        let steps = json!([
            {"action": "select", "role": "tab", "name": "Browse Data"},
            {"action": "set_value", "role": "cell", "name": "4", "exact": true, "value": "18"},
        ]);
        workspace.edit_and_save(FILE, steps);
    },
}];
