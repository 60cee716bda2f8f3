//! Controls of real web libraries, and drags under load. `cargo xtask controls` installs the libraries and runs these.

use std::sync::Arc;

use deskhand_tests::*;
use tiny_http::{Header, Response, Server};

use super::{ControlsFixture, SOURCE_CODE};
use crate::display::{read_clipboard, start_clipboard_owner};

const DRAG_COUNT: usize = 20;

/// Serves the installed libraries on a loopback port until it is dropped.
struct LibraryServer(Arc<Server>);

impl LibraryServer {
    fn start() -> Self {
        let directory = get_repository_root().join("target/web-libraries");
        assert!(directory.exists(), "{} is missing: run `cargo xtask controls`", directory.display());
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let requests = server.clone();
        std::thread::spawn(move || {
            for request in requests.incoming_requests() {
                let content_type = if request.url().ends_with(".css") { "text/css" } else { "text/javascript" };
                let header = Header::from_bytes("Content-Type", content_type).unwrap();
                match std::fs::read(directory.join(request.url().trim_start_matches('/'))) {
                    Ok(content) => request.respond(Response::from_data(content).with_header(header)).ok(),
                    Err(_) => request.respond(Response::empty(404)).ok(),
                };
            }
        });
        Self(server)
    }
}

impl Drop for LibraryServer {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

fn start_library_page(env: &TestEnvironment, server: &LibraryServer, browser: Toolkit, html: &str) -> FixtureApp {
    let base_url = format!("http://{}/node_modules/", server.0.server_addr());
    FixtureApp::start_page(env, browser, &html.replace("/node_modules/", &base_url))
}

fn assert_drop_downs_work(browser: Toolkit) {
    let (env, server) = (TestEnvironment::start(), LibraryServer::start());
    let mut client = env.connect_client();
    let app = start_library_page(&env, &server, browser, include_str!("../../../fixtures/controls/drop_downs.html"));
    let mut page = ControlsFixture::new(&env, &mut client, app, "Controls Libraries", "Destination");
    for name in ["Origin", "Stopover", "Destination", "Home"] {
        page.assert_logs_value(json!({"action": "select", "name": name, "value": "Town 1"}), name, "Town 1")
            .assert_verified();
    }
    // This option is out of view in the open list. jQuery UI renames its drop-down after the first choice.
    for name in ["Origin", "Stopover", "Destination"] {
        page.assert_sets_value(name, "Zurich");
    }
}

fn run_on_page(browser: Toolkit, run: impl FnOnce(&TestEnvironment, &mut ControlsFixture)) {
    let (env, server) = (TestEnvironment::start(), LibraryServer::start());
    let mut client = env.connect_client();
    let mut app = start_library_page(&env, &server, browser, include_str!("../../../fixtures/controls/libraries.html"));
    app.wait_for_event(json!({"event": "value", "name": "Script", "value": "pass"}));
    run(&env, &mut ControlsFixture::new(&env, &mut client, app, "Controls Libraries", "Script"));
}

fn assert_libraries_work(env: &TestEnvironment, page: &mut ControlsFixture) {
    let _clipboard_owner = start_clipboard_owner(env, "text/html", b"<b>copied</b>");
    let long_source: String = (0..20).map(|number| format!("def f{number}(x):\n    return [x]\n")).collect();
    for text in [SOURCE_CODE, &long_source, "print("] {
        page.assert_sets_value("Script", text);
    }
    page.assert_sets_value("Query", SOURCE_CODE);
    page.assert_sets_value("Notes", SOURCE_CODE);
    assert_eq!(read_clipboard(env, "text/html"), "<b>copied</b>");

    for (name, date) in [("Invoice date", "2027-03-09"), ("Arrival", "2028-11-30"), ("Departure", "2026-02-28")] {
        page.assert_sets_value(name, date);
    }
    for (name, value, row) in [
        ("note 1", "urgent", "Order 1"),
        ("Open", "Held", "Order 2"),
        ("note 140", "far", "Order 140"),
        ("shelf 2", "top", "Part 2"),
    ] {
        page.assert_logs_value(json!({"action": "set_value", "name": name, "value": value}), row, value)
            .assert_verified();
    }
    for (name, to_name, edge, list, order) in
        [("Step 1", "Step 4", "after", "Steps", "23415"), ("Song 5", "Song 2", "before", "Songs", "15234")]
    {
        let drag = json!({"action": "drag", "name": name, "to_name": to_name, "to_edge": edge});
        page.assert_logs_value(drag, list, order).assert_verified();
    }
    page.assert_logs_value(json!({"action": "drag", "name": "Step 5", "to_name": "Archive"}), "Archive", "Step 5");
}

/// Moves the first item to the end, again and again. Only a tree shows Deskhand the resulting order.
pub fn assert_drags_drop_under_load(env: &TestEnvironment, page: &mut ControlsFixture, has_tree: bool) {
    let (_load, mut order) = (start_cpu_load(env), ['1', '2', '3', '4', '5']);
    for _ in 0..DRAG_COUNT {
        let [name, to_name] = [order[0], order[4]].map(|number| format!("Step {number}"));
        order.rotate_left(1);
        page.app.take_events();
        let drag = json!({"action": "drag", "name": name, "to_name": to_name, "to_edge": "after"});
        let reply = page.assert_logs_value(drag, "Steps", String::from_iter(order));
        if has_tree {
            reply.assert_verified();
        }
    }
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn drags_reorder_gtk_and_qt_lists() {
    let gtk_list = r#"
        store = Gtk.ListStore(str)
        for number in range(1, 6):
            store.append([f"Step {number}"])
        store.connect("row-deleted", lambda *_: log_event("value", "Steps", value="".join(row[0][-1] for row in store)))
        view = Gtk.TreeView(model=store, reorderable=True, width_request=200, height_request=200)
        view.append_column(Gtk.TreeViewColumn("Name", Gtk.CellRendererText(), text=0))
        ui.show_window("Sortable", view)"#;
    let qt_list = r#"
        view = QtWidgets.QListWidget(dragDropMode=QtWidgets.QAbstractItemView.InternalMove)
        view.addItems(f"Step {number}" for number in range(1, 6))
        get_order = lambda: "".join(view.item(row).text()[-1] for row in range(5))
        view.model().rowsMoved.connect(lambda: log_event("value", "Steps", value=get_order()))
        ui.show_window("Sortable", view)"#;
    let gtk_4_list = r#"
        def move_row(target, name, _x, y):
            source, anchor = rows[name], target.get_widget()
            view.remove(source)
            view.insert(source, anchor.get_index() + (y > anchor.get_height() / 2))
            log_event("value", "Steps", value="".join(row.get_child().get_label()[-1] for row in view))
            return True
        view, rows = Gtk.ListBox(width_request=200), {}
        for name in (f"Step {number}" for number in range(1, 6)):
            row = rows[name] = Gtk.ListBoxRow(child=Gtk.Label(label=name, height_request=30))
            row.add_controller(Gtk.DragSource(content=Gdk.ContentProvider.new_for_value(name)))
            target = Gtk.DropTarget.new(str, Gdk.DragAction.COPY)
            target.connect("drop", move_row)
            row.add_controller(target)
            view.append(row)
        ui.show_window("Sortable", view)"#;
    for (toolkit, statements) in [(Toolkit::Gtk3, gtk_list), (Toolkit::Gtk4, gtk_4_list), (Toolkit::Qt, qt_list)] {
        let env = TestEnvironment::start();
        let mut client = env.connect_client();
        let app = FixtureApp::start_inline_script(&env, toolkit, statements);
        assert_drags_drop_under_load(
            &env,
            &mut ControlsFixture::new(&env, &mut client, app, "Sortable", "Step 5"),
            true,
        );
    }
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn libraries_work_in_chromium() {
    run_on_page(Toolkit::Chromium, assert_libraries_work);
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn drop_downs_work_in_chromium() {
    assert_drop_downs_work(Toolkit::Chromium);
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn libraries_work_in_firefox() {
    run_on_page(Toolkit::Firefox, assert_libraries_work);
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn drop_downs_work_in_firefox() {
    assert_drop_downs_work(Toolkit::Firefox);
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn drags_drop_under_load_in_chromium() {
    run_on_page(Toolkit::Chromium, |env, page| assert_drags_drop_under_load(env, page, true));
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn drags_drop_under_load_in_firefox() {
    run_on_page(Toolkit::Firefox, |env, page| assert_drags_drop_under_load(env, page, true));
}
