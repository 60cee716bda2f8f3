//! The kinds of control that are too slow for every test run, on each toolkit. `cargo xtask controls` runs these.

use deskhand_tests::*;

use super::libraries::assert_drags_drop_under_load;
use super::{ControlsFixture, SOURCE_CODE, open_page, open_swing};
use crate::display::{read_clipboard, start_clipboard_owner};

impl ControlsFixture<'_> {
    #[track_caller]
    fn assert_clicks_far_item(&mut self, name: &str) {
        self.assert_logs_value(json!({"action": "click", "name": name}), "Stock", name);
    }

    #[track_caller]
    fn assert_runs_submenu_item(&mut self) {
        self.assert_logs_value(json!({"action": "menu", "value": "Catalog > Music > Jazz"}), "Menu", "Jazz");
    }

    /// Real keys trigger the editor's indentation, which the accessibility API bypasses.
    #[track_caller]
    fn assert_types_exact_code(&mut self) {
        let arguments =
            json!({"action": "set_value", "name": "Script", "value": SOURCE_CODE, "delivery": "foreground"});
        self.assert_logs_value(arguments, "Script", SOURCE_CODE).assert_verified();
    }
}

/// Its fixtures have more bins than a search of what is out of view reads.
fn start_environment() -> TestEnvironment {
    let mut env = TestEnvironment::start().with_ocr();
    env.set_variable("BIN_COUNT", "5000");
    env
}

fn assert_page_controls_work(browser: Toolkit) {
    let env = TestEnvironment::start().with_ocr();
    let mut client = env.connect_client();
    let mut page = open_page(&env, &mut client, browser);
    // Firefox shows these two as text fields.
    page.assert_sets_value("Period", "2027-11");
    page.assert_sets_value("Sprint", "2027-W10");
    page.assert_sets_value("Copies", 7);
    page.assert_sets_value("Guests", 4);
    page.run_action(json!({"action": "click", "name": "Post 45"}));
    page.app.wait_for_event(json!({"event": "click", "name": "Post 45"}));
    page.assert_reads_tooltip("Sync", "Reloads the prices");
    page.assert_chooses_file("Receipt");
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn page_controls_work_in_chromium() {
    assert_page_controls_work(Toolkit::Chromium);
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn page_controls_work_in_firefox() {
    assert_page_controls_work(Toolkit::Firefox);
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn controls_work_in_gtk_3() {
    let env = start_environment();
    let mut client = env.connect_client();
    let app = FixtureApp::start_script(&env, "controls/gtk_controls.py", &["3.0"]);
    let mut gtk = ControlsFixture::new(&env, &mut client, app, "Controls GTK", "Browse");
    gtk.assert_sets_value("Due", "2027-03-09");
    gtk.assert_clicks_far_item("Bin 2115");
    gtk.assert_reads_tooltip("Browse", "Picks a file");
    gtk.assert_chooses_file("Browse");
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn controls_work_in_gtk_4() {
    let env = start_environment();
    let mut client = env.connect_client();
    let app = FixtureApp::start_script(&env, "controls/gtk_controls.py", &["4.0"]);
    let mut gtk = ControlsFixture::new(&env, &mut client, app, "Controls GTK", "Browse");
    // GTK 4.8 does not report the name of a calendar.
    gtk.assert_logs_value(json!({"action": "set_value", "name": "Wed", "value": "2027-03-09"}), "Due", "2027-03-09")
        .assert_verified();
    gtk.assert_edits_cell();
    gtk.assert_selects_in_cell();
    gtk.assert_clicks_far_item("Bin 215");
    gtk.assert_clicks_far_item("Bin 4215");
    gtk.assert_reads_tooltip("Browse", "Picks a file");
    gtk.assert_chooses_file("Browse");
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn source_view_gets_exact_text() {
    for (toolkit, version) in [(Toolkit::Gtk3, 4), (Toolkit::Gtk4, 5)] {
        let statements = format!(
            r#"
            gi.require_version("GtkSource", "{version}")
            from gi.repository import GtkSource
            view = GtkSource.View(auto_indent=True, width_request=200, height_request=90)
            view.get_buffer().connect("changed", lambda text: log_event("value", "Script", value=text.props.text))
            ui.show_window("Source", ui.add_label("Script", view))"#
        );
        let env = TestEnvironment::start();
        let (mut client, app) = (env.connect_client(), FixtureApp::start_inline_script(&env, toolkit, &statements));
        ControlsFixture::new(&env, &mut client, app, "Source", "Script").assert_types_exact_code();
    }
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn controls_work_in_qt() {
    let env = start_environment();
    let mut client = env.connect_client();
    let app = FixtureApp::start_script(&env, "controls/qt_controls.py", &[]);
    let mut qt = ControlsFixture::new(&env, &mut client, app, "Controls Qt", "Due");
    qt.assert_types_exact_code();
    qt.assert_selects_in_cell();
    qt.assert_clicks_far_item("Bin 4215");
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn controls_work_in_swing() {
    let env = start_environment();
    let mut client = env.connect_client();
    let mut swing = open_swing(&env, &mut client);
    swing.assert_sets_value("Alarm", "14:30");
    swing.assert_sets_value("Expiry", "2027-11-09");
    swing.assert_types_exact_code();
    swing.assert_logs_value(json!({"action": "set_value", "name": "Drafts", "value": "Sent"}), "Folder", "Sent");
    swing.assert_runs_submenu_item();
    swing.assert_clicks_far_item("Bin 25");
    swing.assert_clicks_far_item("Bin 4215");
    swing.assert_reads_tooltip("Browse", "Picks a file");
    assert_drags_drop_under_load(&env, &mut swing, true);
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn swing_cell_list_that_opens_inside_the_window_is_operated() {
    let statements = r#"
        JTable table = new JTable(new Object[][] {{"Paint", "low"}, {"Sand", "none"}}, new Object[] {"Task", "Priority"});
        table.getColumn("Priority").setCellEditor(new DefaultCellEditor(new JComboBox<>(new String[] {"low", "medium", "high"})));
        table.getModel().addTableModelListener(event -> Fixture.logEvent("value", "Status", table.getValueAt(0, 1)));
        Fixture.showWindow("Tasks", table, new JButton("Refresh"), new JTextArea(12, 30));"#;
    let env = TestEnvironment::start();
    let (mut client, app) = (env.connect_client(), FixtureApp::start_inline_swing(&env, statements));
    let mut swing = ControlsFixture::new(&env, &mut client, app, "Tasks", "Refresh");
    for (current, value) in [("low", "high"), ("high", "medium"), ("medium", "low")].repeat(3) {
        swing
            .assert_logs_value(json!({"action": "set_value", "name": current, "value": value}), "Status", value)
            .assert_verified();
    }
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn controls_work_in_tk() {
    let env = start_environment();
    let mut client = env.connect_client();
    let mut tk = ControlsFixture::new_painted(&env, &mut client, "controls/tk_widgets.py", "Widgets Tk", "Browse");
    tk.assert_reads_tooltip("Browse", "Picks a file");
    tk.assert_sets_value("Volume", "37");
    tk.assert_sets_value("Copies", "23");
    let _clipboard_owner = start_clipboard_owner(&env, "text/html", b"<b>copied</b>");
    tk.assert_sets_value("Script", SOURCE_CODE);
    assert_eq!(read_clipboard(&env, "text/html"), "<b>copied</b>");
    tk.assert_edits_cell();
    tk.assert_runs_submenu_item();
    tk.assert_clicks_far_item("Bin 215");
    tk.assert_logs_value(json!({"action": "select", "name": "Stock", "value": "Bin 30"}), "Stock", "Bin 30");
    tk.assert_chooses_file("Browse");
    assert_drags_drop_under_load(&env, &mut tk, false);
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn window_without_a_tree_is_scrolled_to_a_name() {
    let source = r#"
import calendar, tkinter
from event_log import log_event
root = tkinter.Tk()
root.title("Months")
items = tkinter.Listbox(root, height=8, width=30, font=("DejaVu Sans", 12))
items.insert(0, *[f"{day} in {month}" for month in calendar.month_name[1:7] for day in calendar.day_name])
items.bind("<<ListboxSelect>>", lambda _: log_event("value", "Day", value=items.selection_get()))
items.pack()
root.after_idle(log_event, "ready")
root.mainloop()"#;
    let env = TestEnvironment::start().with_ocr();
    let (mut client, script) = (env.connect_client(), env.write_file("months.py", source));
    let mut tk =
        ControlsFixture::new_painted(&env, &mut client, script.to_str().unwrap(), "Months", "Friday in January");
    tk.run_action(json!({"action": "scroll_to", "name": "Friday in May"}));
    tk.run_action(json!({"action": "click", "name": "Friday in May"}));
    tk.app.wait_for_event(json!({"event": "value", "name": "Day", "value": "Friday in May"}));
}

#[test]
#[ignore = "run by `cargo xtask controls`"]
fn swing_tray_icon_is_clicked_by_its_apps_name() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let _panel = env.spawn_app(&mut env.create_command("trayer"));
    let find_panel = || client.list_windows().into_iter().find(|window| window["kind"] == "shell");
    let panel = wait_for("the panel", find_panel)["window_id"].as_str().unwrap().to_owned();
    let statements = r#"
        TrayIcon icon = new TrayIcon(new java.awt.image.BufferedImage(16, 16, 1));
        icon.addActionListener(event -> Fixture.logEvent("click", "Icon", null));
        try { SystemTray.getSystemTray().add(icon); } catch (AWTException error) { throw new RuntimeException(error); }"#;
    let mut app = FixtureApp::start_inline_swing(&env, statements);
    wait_until("the icon in the panel", || client.observe_window(&panel, json!({})).text.contains("JavaEmbeddedFrame"));
    client.run_action(&panel, json!({"action": "double_click", "name": "java"})).assert_ok();
    app.wait_for_event(json!({"event": "click", "name": "Icon"}));
}
