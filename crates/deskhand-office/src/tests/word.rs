use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use deskhand_core::ErrorCode;
use deskhand_core::document::*;
use parking_lot::Mutex;

use super::{create_collection, create_deadline, create_object, create_record, serve_model};
use crate::{App, Variant};

const PACKAGE: &str = r#"<package xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:body>
  <w:p><w:pPr><w:pStyle w:val="2"/></w:pPr><w:r><w:t>Terms</w:t></w:r></w:p>
  <w:p><w:r><w:t>Pay </w:t></w:r><w:del><w:r><w:delText>ten</w:delText></w:r></w:del>
    <w:r><w:rPr><w:vanish/></w:rPr><w:t>x</w:t></w:r><w:r><w:footnoteReference w:id="7"/></w:r></w:p>
  <w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr><w:p><w:r><w:ruby><w:rt><w:r><w:t>guide</w:t></w:r></w:rt>
    <w:rubyBase><w:r><w:t>Bolt</w:t></w:r></w:rubyBase></w:ruby></w:r></w:p></w:tc></w:tr></w:tbl>
  <w:sdt><w:sdtContent><w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>
    <w:r><AlternateContent><Choice/><Fallback><w:t>😀</w:t></Fallback></AlternateContent><w:t> due, </w:t></w:r>
    <w:r><w:rPr><w:b/></w:rPr><w:t>d</w:t></w:r><w:r><w:rPr><w:b/><w:i w:val="0"/></w:rPr><w:t>ue</w:t></w:r></w:p></w:sdtContent></w:sdt>
</w:body>
<w:footnote w:type="separator" w:id="-1"><w:p/></w:footnote><w:footnote w:id="7"><w:p><w:r><w:t>Source</w:t></w:r></w:p></w:footnote>
<w:style w:styleId="2"><w:name w:val="heading 2"/><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>
<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="3"/><w:numFmt w:val="decimal"/></w:lvl></w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
</package>"#;
/// The same document as Word's positions count it. The fourth paragraph is the end of the table's row.
const TEXT: &str = "Terms\rPay tenx\u{2}\rBolt\r\r😀 due, due\r";

type ChangeLog = Arc<Mutex<Vec<String>>>;

fn create_range(log: &ChangeLog, start: i32, end: i32) -> Variant {
    let (log, bounds) = (log.clone(), Arc::new([start, end].map(AtomicI32::new)));
    create_object(move |member, arguments| {
        let [start, end] = [0, 1].map(|index| bounds[index].load(Ordering::Relaxed));
        let text = String::from_utf16(&Vec::from_iter(TEXT.encode_utf16())[start as usize..end as usize]).ok()?;
        match (member, arguments) {
            ("Start", []) => return Some(start.into()),
            ("End", []) => return Some(end.into()),
            ("Text", []) => return Some(Variant::Text(text)),
            ("Find", []) => {
                let bounds = bounds.clone();
                return Some(create_object(move |_, arguments| {
                    let query = arguments[0].clone().into_text().ok()?;
                    let first = start + text[..text.find(&query)?].encode_utf16().count() as i32;
                    bounds[0].store(first, Ordering::Relaxed);
                    bounds[1].store(first + query.len() as i32, Ordering::Relaxed);
                    Some(Variant::Boolean(true))
                }));
            }
            ("Select", []) => log.lock().push(format!("select {start}..{end}")),
            ("Text=", [Variant::Text(replacement)]) => log.lock().push(format!("{start}..{end} {text}>{replacement}")),
            _ => return None,
        }
        Some(Variant::Empty)
    })
}

fn create_window(log: &ChangeLog) -> Variant {
    let (log, mut end) = (log.clone(), 0);
    let create_paragraph = |text: &str| {
        let start = end;
        end += text.encode_utf16().count() as i32;
        create_record([("Range", create_range(&log, start, end))])
    };
    let paragraphs = create_collection(TEXT.split_inclusive('\r').map(create_paragraph).collect());
    let document = create_object(move |member, arguments| match (member, arguments) {
        ("Content", []) => Some(create_record([("WordOpenXML", PACKAGE.into())])),
        ("ReadOnly", []) => Some(Variant::Boolean(false)),
        ("Paragraphs", []) => Some(paragraphs.clone()),
        ("Range", [Variant::Integer(start), Variant::Integer(end)]) => Some(create_range(&log, *start, *end)),
        _ => None,
    });
    create_record([("Document", document)])
}

#[test]
fn document_has_its_structure_and_marks_what_is_not_plain_text() {
    let ((provider, window), deadline) =
        (serve_model(App::Word, || create_window(&ChangeLog::default())), create_deadline());
    let blocks = provider.read_blocks(&window, &deadline).unwrap();
    let expected = [
        "Paragraph 1: Terms",
        "Paragraph 2: Pay [deleted: ten][hidden: x][Footnote 1]",
        "Table 1 A1: Bolt",
        "Table 1 B1: ",
        "Paragraph 3: 😀 due, due",
        "Footnote 1: Source",
    ];
    assert_eq!(Vec::from_iter(blocks.iter().map(|block| format!("{}: {}", block.name, block.text))), expected);
    assert_eq!(blocks[0].kind, BlockKind::Heading { level: 2 });
    assert_eq!(blocks[4].kind, BlockKind::ListItem { level: 0, label: "3.".into() });
    let properties = provider.read_properties(&window, &DocumentLocation::Block("Paragraph 3".into()), &deadline);
    assert_eq!(properties.unwrap().emphasis, [("due".into(), vec!["bold"])]);
}

#[test]
fn write_replaces_the_changed_characters_and_never_an_object() {
    let log = ChangeLog::default();
    let served = log.clone();
    let (provider, window) = serve_model(App::Word, move || create_window(&served));
    let execute = |command| provider.execute_command(&window, &command, &create_deadline()).map_err(|error| error.code);
    let write_block =
        |name: &str, text: &str| execute(DocumentCommand::WriteBlock { name: name.into(), text: text.into() });
    assert_eq!(write_block("Paragraph 3", "😀 paid, due"), Ok(()));
    assert_eq!(write_block("Paragraph 2", "Pay"), Err(ErrorCode::NotEditable));
    assert_eq!(
        execute(DocumentCommand::SelectText { name: "Paragraph 3".into(), text: "due".into(), occurrence: 1 }),
        Ok(())
    );
    assert_eq!(*log.lock(), ["25..28 due>paid", "select 30..33"]);
}
