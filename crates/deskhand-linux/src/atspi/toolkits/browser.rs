//! What Chromium and Firefox both expose through object attributes.

use std::collections::HashMap;

use deskhand_core::{Node, VALUE_LIMIT, text};
use futures_util::join;

use crate::atspi::connection::client::{Client, MatchRule};
use crate::atspi::connection::object_ref::ObjectRef;
use crate::atspi::connection::object_ref::interface::DOCUMENT;
use crate::atspi::read_context::InitialProperties;
use crate::atspi::role_mapping::{AtspiState, AtspiStateSet, atspi_role};

const MAX_ICON_NAME_LENGTH: usize = 200;

pub async fn read_document_url(client: &Client<'_>, document: &ObjectRef) -> Option<String> {
    let mut attributes: HashMap<String, String> = client.call_method(document, DOCUMENT, "GetAttributes", &()).await?;
    attributes.remove("URI").or(attributes.remove("DocURL")).and_then(clean_url)
}

/// `None` for an empty URL. Truncates a long one, since a `data:` URL can be megabytes.
pub fn clean_url(url: String) -> Option<String> {
    (!url.is_empty()).then(|| text::truncate_chars(&url, VALUE_LIMIT).to_owned())
}

/// Gecko reports an element without a box of its own (`display: contents`) as not showing, even if its children are.
pub async fn is_boxless_container(client: &Client<'_>, object: &ObjectRef, states: AtspiStateSet) -> bool {
    let find_showing_child = || client.find_matches(object, MatchRule::ChildrenWithAnyState(&[AtspiState::Showing]), 1);
    states.has(AtspiState::Visible)
        && !states.has(AtspiState::Showing)
        && find_showing_child().await.is_some_and(|children| !children.is_empty())
}

/// The HTML `id`, or else the `name` of a form control.
pub async fn read_element_id(client: &Client<'_>, object: &ObjectRef) -> Option<String> {
    let mut attributes = client.get_attributes(object).await;
    attributes.remove("id").or(attributes.remove("html-input-name"))
}

/// Sets `node.id`, and `node.icon` from the image file name and the CSS classes of the control and its first child.
pub async fn fill_icon_and_id(client: &Client<'_>, properties: &InitialProperties<'_>, node: &mut Node) {
    let child_attributes = async {
        properties.common.child_count.filter(|&count| count > 0)?;
        Some(client.get_attributes(&client.get_child(properties.object, 0).await?).await)
    };
    let (mut attributes, child_attributes) = join!(client.get_attributes(properties.object), child_attributes);
    node.id = node.id.take().or(attributes.remove("id"));
    node.icon = build_icon_name(child_attributes.iter().chain([&attributes]));
}

fn build_icon_name<'a>(elements: impl Iterator<Item = &'a HashMap<String, String>>) -> Option<String> {
    let names = elements.flat_map(|attributes| {
        let source = attributes.get("src").filter(|source| !source.starts_with("data:"));
        let file_stem =
            source.and_then(|source| source.split(['?', '#']).next()?.rsplit('/').next()?.split('.').next());
        file_stem.into_iter().chain(attributes.get("class").map(String::as_str))
    });
    let name = Vec::from_iter(names.filter(|name| !name.is_empty())).join(" ");
    (!name.is_empty()).then(|| text::truncate_chars(&name, MAX_ICON_NAME_LENGTH).to_owned())
}

/// The text of an `<input type=number>`, or `None` for any other control. It is empty if the input holds no number.
pub async fn read_number_input_text(client: &Client<'_>, object: &ObjectRef) -> Option<String> {
    let mut attributes = client.get_attributes(object).await;
    (attributes.get("text-input-type")? == "number").then(|| attributes.remove("valuetext").unwrap_or_default())
}

/// Whether a list or table declares more items than the page contains, through `aria-rowcount` or `aria-setsize`.
pub async fn has_virtualized_items(client: &Client<'_>, properties: &InitialProperties<'_>) -> bool {
    use atspi_role::{LIST_ITEM, MENU_ITEM, TABLE_ROW, TREE_ITEM};
    let attributes = client.get_attributes(properties.object).await;
    let counts = ["rowcount", "setsize", "child-item-count"].map(|name| attributes.get(name)?.parse::<i32>().ok());
    // ARIA declares an unknown total as -1.
    if counts.contains(&Some(-1)) {
        return true;
    }
    let declared_count = counts.into_iter().flatten().max().unwrap_or(0);
    if declared_count <= properties.common.child_count.unwrap_or(0).max(0) {
        return false;
    }
    // The items may be nested in groups.
    let rule = MatchRule::DescendantsWithAnyRole(&[LIST_ITEM, MENU_ITEM, TABLE_ROW, TREE_ITEM]);
    let items = client.find_matches(properties.object, rule, declared_count as usize).await;
    items.is_none_or(|items| items.len() < declared_count as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn icon_name_joins_the_file_stem_and_the_classes() {
        let build_name = |elements: &[(&str, &str)]| {
            let maps = Vec::from_iter(elements.iter().map(|&(key, value)| HashMap::from([(key.into(), value.into())])));
            build_icon_name(maps.iter())
        };
        assert_eq!(build_name(&[("src", "/a/trash.min.svg?v=/2"), ("class", "btn red")]).unwrap(), "trash btn red");
        assert_eq!(build_name(&[("src", "data:image/png;base64,AAAA"), ("tag", "button")]), None);
    }
}
