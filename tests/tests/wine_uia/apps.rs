//! Models of common apps. Explorer and Settings follow trees that were recorded on Windows Server 2019; the others
//! follow public descriptions of their classes and properties.

use deskhand_tests::{Value, json};

use crate::replay::*;

/// A pane with a window of its own.
fn create_child_window(class: &str, bounds: [i32; 4], children: Vec<Value>) -> Value {
    create_element(
        "Pane",
        "",
        "",
        bounds,
        json!({"ClassName": class, "NativeWindowHandle": true, "children": children}),
    )
}

/// A packaged app. An empty pane lies over its content.
fn create_packaged_window(title: &str, content: Vec<Value>) -> Value {
    let core = json!({"ClassName": "Windows.UI.Core.CoreWindow", "NativeWindowHandle": true, "children": content});
    let children = vec![
        create_element("Window", title, "", [8, 40, 784, 550], core),
        create_child_window("ApplicationFrameInputSinkWindow", [8, 40, 784, 550], Vec::new()),
    ];
    create_window("ApplicationFrameWindow", title, "XAML", children, json!({}))
}

/// Windows 11's Notepad. "Save as" has no ellipsis, and its dialog appears late.
pub fn create_notepad() -> Value {
    let editor = json!({"ClassName": "RichEditD2DPT", "IsKeyboardFocusable": true, "HasKeyboardFocus": true, "FrameworkId": "Win32"});
    let file_menu =
        json!({"ExpandCollapseExpandCollapseState": 0, "on": {"click": [create_effect("show", "PopupHost")]}});
    let menus = [create_element("MenuItem", "File", "ExpandCollapse", [10, 40, 60, 30], file_menu)];
    let children = vec![
        create_element("MenuBar", "", "", [10, 40, 300, 30], json!({"children": menus})),
        create_element("Document", "Text editor", "Text Value", [10, 80, 780, 500], editor),
    ];
    let open_dialog = json!({"on": {"click": [
        create_effect("hide", "PopupHost"),
        {"do": "show", "target": "Save as", "modal": true, "delay_ms": 1500},
        create_effect("focus", "File name:"),
    ]}});
    let items = [create_element("MenuItem", "Save as", "Invoke", [4, 4, 190, 30], open_dialog)];
    let menu = vec![create_element("Menu", "", "", [0, 0, 200, 40], json!({"children": items}))];
    let popup = json!({
        "owner": "Untitled - Notepad", "hidden": true, "style": WS_POPUP, "extended_style": WS_EX_TOOLWINDOW,
        "position": [50, 110], "size": [200, 40],
    });
    let tooltip = json!({"children": [create_element("ToolTip", "Settings", "", [0, 0, 200, 40], json!({}))]});
    let tooltip = vec![create_element("Window", "Popup", "", [0, 0, 200, 40], tooltip)];
    let dialog_controls = vec![
        create_element("Edit", "File name:", "Value", [100, 200, 300, 28], json!({"ValueValue": "*.txt"})),
        create_button("Save", [300, 240, 100, 28], json!([create_effect("hide", "Save as")])),
    ];
    let dialog =
        json!({"owner": "Untitled - Notepad", "hidden": true, "style": WS_POPUP | WS_CAPTION, "size": [440, 300]});
    create_dump(
        "Notepad",
        [
            create_window("Notepad", "Untitled - Notepad", "XAML", children, json!({})),
            create_window("Microsoft.UI.Content.PopupWindowSiteBridge", "PopupHost", "XAML", menu, popup.clone()),
            create_window("Microsoft.UI.Content.PopupWindowSiteBridge", "TooltipHost", "XAML", tooltip, popup),
            create_window("FileDialog", "Save as", "DirectUI", dialog_controls, dialog),
        ],
    )
}

pub fn create_calculator() -> Value {
    let keys = [("Seven", "7"), ("Multiply by", "7"), ("Eight", "8"), ("Equals", "56")];
    let create_key = |(index, (name, result)): (i32, (&str, &str))| {
        let effect = create_set_effect("CalculatorResults", json!({"Name": format!("Display is {result}")}));
        create_button(name, [20 + 150 * index, 300, 140, 80], json!([effect]))
    };
    let display =
        create_element("Text", "Display is 0", "", [20, 80, 600, 80], json!({"AutomationId": "CalculatorResults"}));
    let content = [display].into_iter().chain((0..).zip(keys).map(create_key)).collect();
    create_dump("CalculatorApp", [create_packaged_window("Calculator", content)])
}

/// Its "Recovery" page is recognizable only by its heading.
pub fn create_settings() -> Value {
    let show_recovery = [
        create_set_effect("PageTitle", json!({"Name": "Recovery"})),
        create_set_effect("Reset PC", json!({"hidden": false})),
    ];
    let expander_content =
        [create_element("Button", "Night light", "Toggle", [40, 190, 200, 30], json!({"ClassName": "ToggleSwitch"}))];
    let expander = json!({"ExpandCollapseExpandCollapseState": 1, "children": expander_content});
    let content = vec![
        create_element(
            "Text",
            "Display",
            "",
            [20, 60, 300, 40],
            json!({"AutomationId": "PageTitle", "HeadingLevel": 80051}),
        ),
        create_element("Button", "Brightness", "ExpandCollapse", [20, 140, 600, 100], expander),
        create_button("Next page", [20, 260, 200, 30], json!(show_recovery)),
        create_element("Button", "Reset PC", "Invoke", [20, 320, 200, 30], json!({"hidden": true})),
    ];
    create_dump("SystemSettings", [create_packaged_window("Settings", content)])
}

/// Windows 10's Explorer in Details view, with 8 of `file_count` rows in view. F2 renames `file 3.txt`.
pub fn create_explorer(file_count: i32) -> Value {
    let create_row = |index: i32| {
        let (name, top) = (format!("file {index}.txt"), 100 + 22 * index);
        let create_column = |(column, (header, value)): (i32, (&str, &str))| {
            let fields =
                json!({"ClassName": "UIProperty", "ValueValue": value, "GridItemRow": index, "GridItemColumn": column});
            create_element("Edit", header, "GridItem Value", [220 + 200 * column, top, 200, 22], fields)
        };
        let columns: Vec<_> = (0..).zip([("Name", name.as_str()), ("Size", "1 KB")]).map(create_column).collect();
        let rename = [create_set_effect("RenameEdit", json!({"hidden": false})), create_effect("focus", "RenameEdit")];
        let fields = json!({"ClassName": "UIItem", "children": columns, "on": {"key_113": rename}});
        create_element("ListItem", &name, "Invoke ScrollItem SelectionItem Value", [200, top, 580, 22], fields)
    };
    let rows: Vec<_> = (0..file_count).map(create_row).collect();
    let list = json!({
        "ClassName": "UIItemsView", "GridRowCount": file_count, "GridColumnCount": 2, "ScrollVerticallyScrollable": true,
        "virtualized": true, "children": rows,
    });
    let commit = [
        create_set_effect("file 3.txt", json!({"Name": {"value_of": "RenameEdit"}})),
        create_set_effect("RenameEdit", json!({"hidden": true})),
    ];
    let editor = json!({
        "AutomationId": "RenameEdit", "ValueValue": "file 3.txt", "hidden": true, "selects_on_focus": true,
        "on": {"key_13": commit},
    });
    let address = create_element(
        "Edit",
        "Address",
        "Value",
        [150, 50, 500, 24],
        json!({"AutomationId": "41477", "ValueValue": "Documents"}),
    );
    let address_bar = json!({
        "ClassName": "msctls_progress32", "NativeWindowHandle": true,
        "children": [create_child_window("Breadcrumb Parent", [150, 50, 500, 24], vec![address])],
    });
    let children = vec![
        create_element("ProgressBar", "", "RangeValue", [150, 50, 540, 24], address_bar),
        create_element("List", "Items View", "Grid ItemContainer Scroll", [200, 100, 580, 176], list),
        create_element("Edit", "Name", "Value", [220, 166, 200, 22], editor),
    ];
    create_dump("explorer", [create_window("CabinetWClass", "Documents", "DirectUI", children, json!({}))])
}

/// A form, followed by `paragraph_count` paragraphs in a page that scrolls. The page has no tree until it is unhidden.
pub fn create_edge(paragraph_count: i32) -> Value {
    let rich_text = json!({"AriaProperties": "multiline=true"});
    let mut content = vec![
        create_element("Edit", "Full name", "Value Text", [20, 110, 300, 28], json!({})),
        create_element("CheckBox", "Newsletter", "Toggle", [20, 150, 300, 24], json!({"ToggleToggleState": 0})),
        create_element("Edit", "Comment", "Value Text", [20, 180, 300, 80], rich_text),
        create_button("Preview", [20, 270, 100, 28], json!([create_effect("show", "Status bubble")])),
    ];
    let create_paragraph = |index| {
        create_element("Text", &format!("Paragraph {index}"), "ScrollItem", [20, 310 + 28 * index, 700, 28], json!({}))
    };
    content.extend((0..paragraph_count).map(create_paragraph));
    let page = json!({"AutomationId": "RootWebArea", "ValueValue": "https://example.com/", "ValueIsReadOnly": true, "hidden": true, "children": content});
    let toolbar = json!({"children": [create_button("Refresh", [10, 50, 40, 30], json!([]))]});
    let document = create_element("Document", "Form", "Value Scroll", [8, 100, 784, 490], page);
    let children = vec![
        create_element("ToolBar", "App bar", "", [8, 45, 784, 40], toolbar),
        create_child_window("Chrome_RenderWidgetHostHWND", [8, 100, 784, 490], vec![document]),
    ];
    let title = "Form and 3 more pages - Personal - Microsoft Edge";
    let bubble = json!({
        "owner": title, "hidden": true, "style": WS_POPUP, "extended_style": WS_EX_TOOLWINDOW | WS_EX_TRANSPARENT,
        "save_bits": true, "position": [500, 600], "size": [200, 24],
    });
    create_dump(
        "msedge",
        [
            create_window("Chrome_WidgetWin_1", title, "Chrome", children, json!({})),
            create_window("Chrome_WidgetWin_2", "Status bubble", "Chrome", Vec::new(), bubble),
        ],
    )
}

/// A build that quotes the column in a cell's name. 20 of its 40 rows are in view.
pub fn create_excel() -> Value {
    let create_cell = |(row, (column, letter)): (i32, (i32, char))| {
        let fields = json!({
            "ClassName": "XLSpreadsheetCell", "AutomationId": format!("{letter}{row}"), "GridItemRow": row,
            "GridItemColumn": column, "ValueValue": if letter == 'A' { format!("Item {row}") } else { "0".into() },
            "selects_on_focus": true,
        });
        let bounds = [100 * column, 80 + 20 * row, 100, 20];
        create_element("DataItem", &format!("\"{letter}\" {row}"), "GridItem SelectionItem Value", bounds, fields)
    };
    let cells: Vec<_> =
        (1..=40).flat_map(|row| (1..).zip('A'..='C').map(move |column| (row, column))).map(create_cell).collect();
    let grid = json!({"ClassName": "XLSpreadsheetGrid", "GridRowCount": 1_048_577, "GridColumnCount": 16_385, "virtualized": true, "children": cells});
    let children = vec![create_element("DataGrid", "Grid", "Grid Scroll", [100, 100, 600, 400], grid)];
    create_dump("EXCEL", [create_window("XLMAIN", "Book1 - Excel", "Win32", children, json!({}))])
}

/// A Qt chat app with no tree, like WeChat 4. Its search results are a tool window that is titled like the app.
pub fn create_chat_app() -> Value {
    let search = json!({"on": {"text": [create_effect("show", "Weixin")]}});
    let children = vec![create_element("Edit", "Search", "", [20, 60, 200, 30], search)];
    let result = vec![create_button("张三", [0, 0, 200, 60], json!([create_effect("hide", "Weixin")]))];
    let popup = json!({
        "owner": "微信", "hidden": true, "style": WS_POPUP, "extended_style": WS_EX_TOOLWINDOW, "save_bits": true,
        "position": [60, 140], "size": [200, 200],
    });
    let icon =
        json!({"AutomationId": "NotifyItemIcon", "hidden": true, "on": {"click": [create_effect("show", "微信")]}});
    let show_icon = create_set_effect("NotifyItemIcon", json!({"hidden": false}));
    let overflow = json!({"AutomationId": "SystemTrayIcon", "on": {"click": [show_icon]}});
    let icons = vec![
        create_element("Button", "显示隐藏的图标", "Invoke", [0, 0, 40, 40], overflow),
        create_element("Button", "微信", "Invoke", [40, 0, 40, 40], icon),
    ];
    let taskbar =
        json!({"style": WS_POPUP, "extended_style": WS_EX_TOOLWINDOW, "position": [900, 700], "size": [200, 40]});
    let mut windows = [
        create_window("Qt51514QWindowIcon", "微信", "Win32", children, json!({})),
        create_window("Qt51514QWindowToolSaveBits", "Weixin", "Win32", result, popup),
        create_window("Shell_TrayWnd", "", "XAML", icons, taskbar),
    ];
    for window in &mut windows[..2] {
        window["root"]["opaque"] = true.into();
    }
    create_dump("Weixin", windows)
}
