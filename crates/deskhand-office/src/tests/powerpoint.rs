use std::sync::Arc;

use deskhand_core::ErrorCode;
use deskhand_core::document::*;
use parking_lot::Mutex;

use super::{create_collection, create_deadline, create_object, create_record, serve_model};
use crate::{App, Variant};

type ChangeLog = Arc<Mutex<Vec<String>>>;

/// An object that logs each call under `label`, and has the constant `properties`.
fn create_logging_object(log: &ChangeLog, label: String, properties: Variant) -> Variant {
    let (log, properties) = (log.clone(), properties.into_object().unwrap());
    create_object(move |member, arguments| {
        let argument = match arguments {
            [Variant::Integer(start), Variant::Integer(length)] if member == "Characters" => {
                return Some(create_logging_object(&log, format!("{label}[{start},{length}]"), create_record([])));
            }
            [] if member != "StartNewUndoEntry" => return properties.get(member).ok(),
            [Variant::Object(layout)] => layout.get_text("Name").ok()?,
            [Variant::Text(text)] => text.clone(),
            _ => String::new(),
        };
        log.lock().push(format!("{label} {member} {argument}").trim().into());
        Some(Variant::Empty)
    })
}

fn create_window(log: &ChangeLog) -> Variant {
    let create_placeholder = |placeholder_type: i32, text: &str| {
        let range = create_logging_object(log, placeholder_type.to_string(), create_record([("Text", text.into())]));
        create_record([
            ("Type", 14.into()),
            ("HasTable", 0.into()),
            ("HasTextFrame", (-1).into()),
            ("PlaceholderFormat", create_record([("Type", placeholder_type.into())])),
            ("TextFrame", create_record([("TextRange", range)])),
        ])
    };
    let layouts = ["Title and Content", "仅标题"].map(|name| create_record([("Name", name.into())]));
    let master = create_record([("CustomLayouts", create_collection(layouts.to_vec()))]);
    let group =
        create_record([("Type", 6.into()), ("GroupItems", create_collection(vec![create_placeholder(13, "1")]))]);
    let text_frame = create_record([("TextRange", create_record([("Text", "Step".into())]))]);
    let nodes = create_collection(vec![create_record([("TextFrame2", text_frame)])]);
    let diagram = create_record([
        ("Type", 24.into()),
        ("HasSmartArt", (-1).into()),
        ("SmartArt", create_record([("AllNodes", nodes)])),
    ]);
    let slide = create_record([
        (
            "Shapes",
            create_collection(vec![
                create_placeholder(7, "One\rTwo"),
                group,
                diagram,
                create_placeholder(1, "Plan 2026"),
            ]),
        ),
        ("HasNotesPage", 0.into()),
        ("CustomLayout", layouts[0].clone()),
        ("Design", create_record([("SlideMaster", master)])),
    ]);
    let slides = create_collection(vec![create_logging_object(log, "slide".into(), slide)]);
    create_record([
        ("Presentation", create_record([("Slides", slides), ("ReadOnly", 0.into())])),
        ("Application", create_logging_object(log, String::new(), create_record([]))),
    ])
}

#[test]
fn slides_are_read_and_each_write_is_an_undo_entry() {
    let log = ChangeLog::default();
    let served = log.clone();
    let (provider, window) = serve_model(App::PowerPoint, move || create_window(&served));
    let blocks = provider.read_blocks(&window, &create_deadline()).unwrap();
    assert_eq!(
        Vec::from_iter(blocks.iter().map(|block| format!("{}: {}", block.name, block.text))),
        [
            "Slide 1 title: Plan 2026",
            "Slide 1 body: One\nTwo",
            "Slide 1 text: 1",
            "Slide 1 text 2: Step",
            "Slide 1 layout: Title and Content"
        ]
    );
    let write_block = |name: &str, text: &str| {
        let command = DocumentCommand::WriteBlock { name: name.into(), text: text.into() };
        provider.execute_command(&window, &command, &create_deadline()).map_err(|error| error.code)
    };
    assert_eq!(write_block("Slide 1 title", "Plan 2027"), Ok(()));
    assert_eq!(write_block("Slide 1 body", "One\nTwo\nThree"), Ok(()));
    assert_eq!(write_block("Slide 1 layout", "仅标题"), Ok(()));
    assert_eq!(write_block("Slide 1 layout", "Missing"), Err(ErrorCode::InvalidArgs));
    let expected = ["1[9,1] Text= 7", "7[1,7] InsertAfter \rThree", "slide CustomLayout= 仅标题"];
    assert_eq!(*log.lock(), expected.map(|change| ["StartNewUndoEntry", change]).concat());
}
