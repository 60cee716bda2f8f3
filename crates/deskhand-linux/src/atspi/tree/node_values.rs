//! Reads the properties that depend on a node's role: its value, fallback name, URL, icon and id.

use deskhand_core::*;
use futures_util::future::join_all;

use crate::atspi::connection::app_connection::Toolkit;
use crate::atspi::connection::client::{Client, Relation};
use crate::atspi::connection::object_ref::interface::{ACCESSIBLE, SELECTION, TEXT};
use crate::atspi::read_context::{InitialProperties, ReadContext};
use crate::atspi::role_mapping::atspi_role;
use crate::atspi::text::{clean_name, read_field_text, read_own_text};
use crate::atspi::toolkits::{browser, chromium, gtk4, libreoffice, swing};

const MAX_LABELS: usize = 4;

pub async fn fill_role_properties(context: &ReadContext<'_>, properties: &InitialProperties<'_>, node: &mut Node) {
    let InitialProperties { object, ancestors, ref common, .. } = *properties;
    let (client, toolkit, is_web) = (context.client, context.client.toolkit, ancestors.is_in_web_page);
    match node.role {
        Role::TextBox | Role::SpinButton => fill_text_value(client, properties, node).await,
        Role::ComboBox if properties.states.is_editable() && is_web => fill_text_value(client, properties, node).await,
        Role::ComboBox => {
            node.value = read_selected_option(client, properties).await;
            // A combo box without a label is named after its selected option, or in Swing its highlighted one.
            let option_name = match toolkit {
                Toolkit::Swing => async { client.get_name(&client.get_selected_child(object).await?).await }.await,
                _ => node.value.clone(),
            };
            if option_name.as_ref() == Some(&node.name) && !is_web {
                node.name.clear();
            }
        }
        // Qt 5 reports the selected tab only as the name of the tab bar.
        Role::Tab if toolkit == Toolkit::Qt => {
            let selected_name = async { client.get_name(&client.get_parent(object).await?).await };
            if !node.is(NodeState::Selected) && selected_name.await.as_ref() == Some(&common.name) {
                node.states |= NodeState::Selected;
            }
        }
        Role::Slider | Role::ProgressBar | Role::ScrollBar => {
            let range = gtk4::find_range(client, object, node.role).await;
            node.value = client.get_number(range.as_ref().unwrap_or(object)).await.map(|number| number.to_string());
        }
        Role::Cell if toolkit == Toolkit::Atk && node.name.is_empty() && common.child_count == Some(0) => {
            if client.get_action_name(object, 0).await.as_deref() == Some("toggle") {
                node.role = Role::CheckBox;
                node.states |= NodeState::Checkable;
            }
            return;
        }
        Role::Group | Role::Image if is_web && client.get_action_name(object, 0).await.as_deref() == Some("click") => {
            node.states |= NodeState::Clickable;
        }
        // A word processor's heading is a paragraph: it has text but no name.
        Role::Heading if !is_web && node.name.is_empty() => {
            fill_text_value(client, properties, node).await;
            node.name = clean_name(node.value.as_deref().unwrap_or_default());
            if properties.states.is_editable() {
                node.states |= NodeState::Editable | NodeState::Multiline;
            }
        }
        Role::Text if properties.is_in_offset_region && !is_web && node.name.is_empty() => {
            if let Some(own) = read_own_text(client, object, 0..VALUE_LIMIT).await {
                (node.name, node.has_unread_content) = (clean_name(&own.text), own.total_length > VALUE_LIMIT);
            }
        }
        Role::StatusBar if node.name.is_empty() && common.child_count == Some(0) => {
            fill_text_value(client, properties, node).await;
        }
        Role::Document if properties.native_role == atspi_role::DOCUMENT_WEB => {
            node.url = browser::read_document_url(client, object).await;
        }
        Role::Document if toolkit == Toolkit::LibreOffice => {
            node.has_unread_content = libreoffice::has_other_pages(client, properties).await;
        }
        Role::Button if toolkit == Toolkit::LibreOffice && libreoffice::is_drop_down(client, properties).await => {
            let state = if node.is(NodeState::Checked) { NodeState::Expanded } else { NodeState::Collapsed };
            (node.role, node.states) =
                (Role::ComboBox, (node.states - NodeState::Checked - NodeState::Checkable) | state);
        }
        Role::Button if toolkit == Toolkit::Chromium && !is_web => {
            let is_stop_button = common.description.as_deref().is_some_and(chromium::is_stop_button_description);
            context.is_navigating.update(|is_navigating| is_navigating || is_stop_button);
        }
        _ => {}
    }
    if node.name.is_empty() {
        node.name = clean_name(&read_fallback_name(client, properties).await.unwrap_or_default());
    }
    // Qt's descriptions cost a request each, so only a search reads them, and only for controls.
    let is_control = (node.role.is_command() || node.role.is_field()) && !ancestors.is_in_dropdown;
    if context.options.offscreen && (common.description.is_some() || is_control) {
        let description = read_description(client, properties).await;
        node.description = description.map(|text| clean_name(&text)).filter(|text| !text.is_empty());
    }
    fill_identifiers(client, properties, node).await;
}

/// Reads the id and icon where the policy needs them: for a command without a name, and for a field of a web page,
/// which has no other sign of being a password field once it is revealed.
async fn fill_identifiers(client: &Client<'_>, properties: &InitialProperties<'_>, node: &mut Node) {
    let is_command = matches!(node.role, Role::Button | Role::Link)
        || node.is(NodeState::Clickable) && properties.common.child_count <= Some(1);
    let is_nameless_command = is_command && !node.name.contains(char::is_alphanumeric);
    match client.toolkit {
        toolkit if toolkit.is_browser() && is_nameless_command => {
            browser::fill_icon_and_id(client, properties, node).await
        }
        Toolkit::Qt | Toolkit::Gtk4 if is_nameless_command => {
            let id: Option<String> = client.get_property(properties.object, ACCESSIBLE, "AccessibleId").await;
            node.id = id.filter(|id| !id.is_empty());
        }
        _ if node.role == Role::TextBox && properties.ancestors.is_in_web_page && node.id.is_none() => {
            node.id = browser::read_element_id(client, properties.object).await;
        }
        _ => {}
    }
}

/// Never requests the text of a password field.
async fn fill_text_value(client: &Client<'_>, properties: &InitialProperties<'_>, node: &mut Node) {
    let object = properties.object;
    let may_be_masked = client.toolkit == Toolkit::Gtk4 && node.role == Role::TextBox && !node.is(NodeState::Multiline);
    if node.is(NodeState::Password) || may_be_masked && gtk4::is_entry_masked(client, object).await {
        node.states |= NodeState::Password;
        return;
    }
    // Chromium's Text interface can keep returning a previous value of a number input.
    if client.toolkit == Toolkit::Chromium
        && node.role == Role::SpinButton
        && let Some(text) = browser::read_number_input_text(client, object).await
    {
        node.value = Some(text);
        return;
    }
    match read_field_text(client, object, 0..VALUE_LIMIT).await {
        Some(field) => {
            node.value_length = Some(field.total_length).filter(|&length| length > VALUE_LIMIT);
            node.has_unread_content |= field.has_unread_content;
            node.value = Some(field.text);
        }
        None if node.role == Role::SpinButton => {
            node.value = client.get_number(object).await.map(|number| number.to_string())
        }
        None => {}
    }
}

async fn read_selected_option(client: &Client<'_>, properties: &InitialProperties<'_>) -> Option<String> {
    let object = properties.object;
    let text = match client.toolkit {
        Toolkit::Qt => properties.common.name.clone(),
        // The tree builder takes it from a descendant.
        Toolkit::Gtk4 => return None,
        Toolkit::Swing => swing::read_combo_box_value(client, object).await?,
        _ => {
            let interfaces = client.get_interfaces(object).await;
            let mut option = if interfaces.has(SELECTION) { client.get_selected_child(object).await } else { None };
            if option.is_none() && properties.ancestors.is_in_web_page {
                option = client.get_selected_child(&client.get_child(object, 0).await?).await;
            }
            match option {
                Some(option) => client.get_name(&option).await?,
                None if interfaces.has(TEXT) => read_own_text(client, object, 0..VALUE_LIMIT).await?.text,
                None => return None,
            }
        }
    };
    Some(clean_name(&text))
}

/// The name of the node's label, or else its placeholder, or else its tooltip.
async fn read_fallback_name(client: &Client<'_>, properties: &InitialProperties<'_>) -> Option<String> {
    use Role::*;
    let InitialProperties { object, role, .. } = *properties;
    let is_input = matches!(role, TextBox | SpinButton | ComboBox | Slider | ProgressBar | Table | Tree | List);
    if !is_input && !matches!(role, Button | CheckBox | Radio | Switch | Link | Tab | Canvas) {
        return properties.common.description.clone().filter(|_| role == Image);
    }
    if !properties.ancestors.is_in_web_page {
        let labels = client.get_relation_targets(object, &[Relation::LabeledBy]).await;
        let names = join_all(labels.iter().take(MAX_LABELS).map(|label| client.get_name(label))).await;
        if let Some(name) = names.into_iter().flatten().find(|name| !gtk4::normalize_name(name.trim(), Text).is_empty())
        {
            return Some(name);
        }
    }
    if role == TextBox && client.toolkit != Toolkit::Qt {
        let mut attributes = client.get_attributes(object).await;
        let placeholder = attributes.remove("placeholder-text").or(attributes.remove("placeholder"));
        if let Some(placeholder) = placeholder.filter(|text| !text.is_empty()) {
            return Some(placeholder);
        }
    }
    read_description(client, properties).await
}

async fn read_description(client: &Client<'_>, properties: &InitialProperties<'_>) -> Option<String> {
    match &properties.common.description {
        None => {
            let description: String = client.get_property(properties.object, ACCESSIBLE, "Description").await?;
            Some(gtk4::normalize_name(&description, Role::Text).to_owned())
        }
        description => description.clone(),
    }
}
