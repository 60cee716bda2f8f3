//! PowerPoint: the text and layout of each slide, and its notes.

use deskhand_core::document::{
    BlockKind, ContentProperties, Selection, ShapeKind, SlideNamer, TextBlock, find_changed_range, find_layout_index,
    parse_slide_number,
};
use deskhand_core::{CellPosition, ErrorCode, Result};

use crate::dispatch::{Object, Variant};
use crate::session::{Session, check_writable, count_utf16, normalize_breaks, read_emphasis};

/// `msoGroup` and `msoPlaceholder`.
const GROUP_SHAPE: i32 = 6;
const PLACEHOLDER_SHAPE: i32 = 14;

/// A block, and the `TextRange` that holds it. A layout or a slide's missing title has none.
type RemoteBlock = (TextBlock, Option<Object>);

pub fn read_blocks(session: &Session) -> Result<Vec<TextBlock>> {
    let mut blocks = Vec::new();
    for (slide, number) in session.window.list_items("Presentation.Slides")?.iter().zip(1..) {
        session.watchdog.report_progress()?;
        blocks.extend(list_slide_blocks(slide, number)?.into_iter().map(|(block, _)| block));
    }
    Ok(blocks)
}

/// The title, then the other shapes from back to front, the notes and the layout.
fn list_slide_blocks(slide: &Object, number: usize) -> Result<Vec<RemoteBlock>> {
    let (mut shapes, mut namer, mut blocks) = (list_shapes(slide, "Shapes")?, SlideNamer::new(number), Vec::new());
    match shapes.iter().position(|(_, kind)| *kind == ShapeKind::Title) {
        Some(index) => shapes[..=index].rotate_right(1),
        None => blocks.push((namer.create_block(ShapeKind::Title, String::new()), None)),
    }
    // Reading a notes page that does not exist creates it.
    if slide.get_flag("HasNotesPage").unwrap_or(true) {
        let notes = list_shapes(slide, "NotesPage.Shapes")?.into_iter().find(|(_, kind)| *kind == ShapeKind::Body);
        shapes.extend(notes.map(|(shape, _)| (shape, ShapeKind::Notes)));
    }
    for (shape, kind) in shapes {
        if kind == ShapeKind::Table {
            blocks
                .extend(list_table_cells(&shape.get_object("Table")?, &namer.create_block(kind, String::new()).name)?);
        } else {
            let (text, range) = read_shape_text(&shape)?;
            blocks.push((namer.create_block(kind, text), Some(range)));
        }
    }
    blocks.push((namer.create_layout_block(slide.get_text("CustomLayout.Name")?), None));
    Ok(blocks)
}

/// The shapes with text or a table in the collection at `path`, with each group or SmartArt replaced by its members.
fn list_shapes(parent: &Object, path: &str) -> Result<Vec<(Object, ShapeKind)>> {
    let mut shapes = Vec::new();
    for shape in parent.list_items(path)? {
        let kind = match shape.get_integer("Type")? {
            GROUP_SHAPE => {
                shapes.extend(list_shapes(&shape, "GroupItems")?);
                continue;
            }
            _ if shape.get_flag("HasSmartArt").unwrap_or(false) => {
                shapes.extend(shape.list_items("SmartArt.AllNodes")?.into_iter().map(|node| (node, ShapeKind::Text)));
                continue;
            }
            _ if shape.get_flag("HasTable")? => ShapeKind::Table,
            _ if !shape.get_flag("HasTextFrame")? => continue,
            // The values of `PpPlaceholderType`.
            PLACEHOLDER_SHAPE => match shape.get_integer("PlaceholderFormat.Type")? {
                1 | 3 | 5 => ShapeKind::Title,
                2 | 6 | 7 | 17 => ShapeKind::Body,
                4 => ShapeKind::Subtitle,
                _ => ShapeKind::Text,
            },
            _ => ShapeKind::Text,
        };
        shapes.push((shape, kind));
    }
    Ok(shapes)
}

fn read_shape_text(shape: &Object) -> Result<(String, Object)> {
    // A SmartArt node has only the second.
    let range = shape.get_object("TextFrame.TextRange").or_else(|_| shape.get_object("TextFrame2.TextRange"))?;
    Ok((normalize_breaks(&range.get_text("Text")?), range))
}

fn list_table_cells(table: &Object, table_name: &str) -> Result<Vec<RemoteBlock>> {
    let (row_count, column_count, mut blocks) =
        (table.get_integer("Rows.Count")?, table.get_integer("Columns.Count")?, Vec::new());
    for (row, column) in (0..row_count).flat_map(|row| (0..column_count).map(move |column| (row, column))) {
        let cell = table.call("Cell", &[(row + 1).into(), (column + 1).into()])?.into_object()?;
        let (text, range) = read_shape_text(&cell.get_object("Shape")?)?;
        let position = CellPosition { row: row.unsigned_abs(), column: column.unsigned_abs() };
        let name = format!("{table_name} {}", position.to_address());
        blocks.push((TextBlock::new(name, BlockKind::TableCell(position), text), Some(range)));
    }
    Ok(blocks)
}

/// The block `name` and its slide.
fn find_block(session: &Session, name: &str) -> Result<(RemoteBlock, Object)> {
    let create_error = || ErrorCode::StaleRef.error(format!("the presentation no longer has {name}"));
    let number = parse_slide_number(name).ok_or_else(create_error)?;
    let slide = session.window.get_object("Presentation.Slides")?.get_item(number as i32)?;
    let block = list_slide_blocks(&slide, number)?.into_iter().find(|(block, _)| block.name == name);
    Ok((block.ok_or_else(create_error)?, slide))
}

pub fn read_properties(session: &Session, name: &str) -> Result<ContentProperties> {
    let ((block, range), _) = find_block(session, name)?;
    let styles = range.map_or(Ok(Vec::new()), |range| range.get_object("Font").map(|font| read_emphasis(&font)))?;
    let emphasis = Vec::from_iter((!styles.is_empty()).then_some((block.text, styles)));
    Ok(ContentProperties { emphasis, ..ContentProperties::default() })
}

/// `None` in a view that shows no single slide.
pub fn read_selection(session: &Session) -> Option<Selection> {
    session.window.get_integer("View.Slide.SlideIndex").ok().map(|number| Selection::Slide(number as usize))
}

pub fn show_slide(session: &Session, number: usize) -> Result<()> {
    let view = session.window.get_object("View")?;
    session.send_change(|| view.call("GotoSlide", &[(number as i32).into()]))
}

/// Replaces only the characters that differ, so that the others keep their formatting, links and fields.
pub fn write_block(session: &Session, name: &str, text: &str) -> Result<()> {
    check_writable(&session.get_document()?)?;
    let ((block, range), slide) = find_block(session, name)?;
    // Without it, PowerPoint merges consecutive changes of its clients into one undo step. WPS may lack it.
    let start_undo_entry =
        || session.window.get_object("Application").and_then(|app| app.call("StartNewUndoEntry", &[])).ok();
    if block.kind == BlockKind::SlideLayout {
        let mut layouts = slide.list_items("Design.SlideMaster.CustomLayouts")?;
        let names = layouts.iter().map(|layout| layout.get_text("Name")).collect::<Result<Vec<_>>>()?;
        let layout = layouts.swap_remove(find_layout_index(&names, text)?);
        start_undo_entry();
        return session.send_change(|| slide.set("CustomLayout", layout));
    }
    let range =
        range.ok_or_else(|| ErrorCode::NotEditable.error(format!("the document has no editable text at {name}")))?;
    let (changed, replacement) = find_changed_range(&block.text, text);
    if changed.is_empty() && replacement.is_empty() {
        return Ok(());
    }
    let (start, length) = (count_utf16(&block.text[..changed.start]), count_utf16(&block.text[changed]));
    let replacement = Variant::Text(replacement.replace('\n', "\r"));
    let get_characters =
        |first: i32, count: i32| range.call("Characters", &[first.into(), count.into()])?.into_object();
    start_undo_entry();
    session.send_change(|| match (start, length) {
        (0, 0) => range.call("InsertBefore", &[replacement]).map(drop),
        (_, 0) => get_characters(1, start)?.call("InsertAfter", &[replacement]).map(drop),
        _ => get_characters(start + 1, length)?.set("Text", replacement),
    })
}
