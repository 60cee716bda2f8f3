//! Conversion of what the Java Access Bridge reports about a component to a [`Node`], and the geometry of those nodes.

use deskhand_core::{Node, NodeState, NodeStates, Role, ScreenRect, Tree, WindowPoint};

use super::text::set_node_name;

/// The prefix of the classes of all AWT and Swing windows.
pub const JAVA_CLASS_PREFIX: &str = "SunAwt";
/// The bridge truncates a name to this many UTF-16 units.
const MAX_STRING_LENGTH: usize = 1023;
/// Arithmetic on larger coordinates could overflow.
const MAX_COORDINATE: f64 = 1e9;

/// `role` and `states` are the English names of `AccessibleRole` and `AccessibleState`.
#[derive(Debug, Clone, Default)]
pub struct ComponentInfo {
    pub name: String,
    pub description: String,
    pub role: String,
    /// Separated by commas.
    pub states: String,
    pub child_count: i32,
    /// Empty for a component that is not on the screen.
    pub bounds: ScreenRect,
    pub has_text: bool,
}

impl ComponentInfo {
    pub fn has_state(&self, name: &str) -> bool {
        self.states.split(',').any(|state| state == name)
    }

    /// Whether it only arranges its children.
    pub fn is_structural(&self) -> bool {
        matches!(self.role.as_str(), "root pane" | "layered pane" | "viewport")
    }

    pub fn is_password(&self) -> bool {
        self.role == "password text"
    }

    /// An item reports the role of its renderer, so its own follows from `parent_role`.
    pub fn to_role(&self, parent_role: Role) -> Role {
        match (self.role.as_str(), parent_role) {
            (_, Role::List) => Role::ListItem,
            (_, Role::Tree | Role::TreeItem) => Role::TreeItem,
            (_, Role::Table) => Role::Cell,
            ("menu item", _) | ("check box" | "radio button", Role::Menu) => Role::MenuItem,
            ("push button" | "toggle button", _) => Role::Button,
            ("check box", _) => Role::CheckBox,
            ("radio button", _) => Role::Radio,
            ("combo box", _) => Role::ComboBox,
            ("text" | "password text", _) => Role::TextBox,
            ("spinbox", _) => Role::SpinButton,
            ("slider", _) => Role::Slider,
            ("label", _) => Role::Text,
            ("hyperlink", _) => Role::Link,
            ("icon", _) => Role::Image,
            ("canvas", _) => Role::Canvas,
            ("list", _) => Role::List,
            ("tree", _) => Role::Tree,
            ("table", _) => Role::Table,
            ("menu bar", _) => Role::MenuBar,
            ("menu" | "popup menu", _) => Role::Menu,
            ("page tab list", _) => Role::TabList,
            ("page tab", _) => Role::Tab,
            ("scroll pane", _) => Role::ScrollArea,
            ("scroll bar", _) => Role::ScrollBar,
            ("progress bar", _) => Role::ProgressBar,
            ("tool bar", _) => Role::Toolbar,
            ("tool tip", _) => Role::Tooltip,
            ("separator", _) => Role::Separator,
            ("alert" | "option pane", _) => Role::Alert,
            ("internal frame", _) => Role::Window,
            _ => Role::Group,
        }
    }

    /// The node without its key, bounds and value.
    pub fn to_node(&self, role: Role) -> Node {
        let description = Some(strip_markup(&self.description)).filter(|text| !text.is_empty());
        let mut node = Node { role, description, states: self.compute_states(role), ..Node::default() };
        if role == Role::Cell && self.is_password() {
            return node;
        }
        let name = Some(strip_markup(&self.name)).filter(|name| !name.is_empty());
        let name = name.or(node.description.clone()).unwrap_or_default();
        set_node_name(&mut node, &name);
        node.has_unread_content |= self.name.encode_utf16().count() >= MAX_STRING_LENGTH;
        node
    }

    fn compute_states(&self, role: Role) -> NodeStates {
        let is_checkable = matches!(self.role.as_str(), "check box" | "radio button" | "toggle button");
        let is_selectable = role.is_item() || role == Role::Tab;
        // A leaf of a tree reports that it is collapsed.
        let is_expandable = role == Role::ComboBox || role == Role::TreeItem && self.child_count > 0;
        let conditions = [
            (NodeState::Password, self.is_password()),
            (NodeState::Disabled, !self.has_state("enabled") && role != Role::Tab),
            // Every tab repeats the states of its tab list.
            (
                NodeState::Focused,
                self.has_state("focused") && (!is_selectable || self.has_state("selected")) && !role.is_item(),
            ),
            (NodeState::Focusable, self.has_state("focusable") && !matches!(role, Role::Group | Role::Text)),
            (NodeState::Checkable, is_checkable),
            (NodeState::Checked, is_checkable && self.has_state("checked")),
            (NodeState::Selectable, is_selectable),
            (NodeState::Selected, is_selectable && self.has_state("selected")),
            (NodeState::Expanded, is_expandable && self.has_state("expanded")),
            (NodeState::Collapsed, is_expandable && !self.has_state("expanded")),
            (NodeState::Editable, role == Role::TextBox && self.has_state("editable")),
            (NodeState::ReadOnly, role == Role::TextBox && !self.has_state("editable")),
            (NodeState::Multiline, role == Role::TextBox && self.has_state("multiple line")),
            (NodeState::Busy, self.has_state("busy")),
        ];
        conditions.into_iter().filter_map(|(state, is_set)| is_set.then_some(state)).collect()
    }
}

/// Converts a JVM's coordinates to physical pixels. Java 8, and later versions before 2022, report unscaled ones.
#[derive(Debug, Clone, Copy)]
pub struct FrameMapping {
    /// The window's bounds according to the JVM.
    pub reported: ScreenRect,
    pub physical: ScreenRect,
}

impl FrameMapping {
    pub fn map_bounds(self, bounds: ScreenRect) -> ScreenRect {
        if self.reported.is_empty() {
            return bounds;
        }
        let (reported, physical) = (self.reported.to_f64(), self.physical.to_f64());
        let relative = bounds.to_f64().translate(-reported.origin.to_vector());
        let scaled = relative.scale(physical.width() / reported.width(), physical.height() / reported.height());
        let mapped = scaled.translate(physical.origin.to_vector()).round();
        let is_in_range = [mapped.min_x(), mapped.min_y(), mapped.max_x(), mapped.max_y()]
            .iter()
            .all(|edge| edge.abs() < MAX_COORDINATE);
        if is_in_range { mapped.to_i32() } else { ScreenRect::zero() }
    }
}

/// Swing renders a label that starts with `<html>` as markup, and reports its source.
fn strip_markup(text: &str) -> String {
    if !text.get(..6).is_some_and(|prefix| prefix.eq_ignore_ascii_case("<html>")) {
        return text.into();
    }
    let remove_tag = |part: &str| match part.split_once('>') {
        Some((tag, rest)) if ["br", "br/", "p", "li"].contains(&tag.to_lowercase().as_str()) => format!(" {rest}"),
        Some((_, rest)) => rest.to_owned(),
        None => part.to_owned(),
    };
    let plain: String = text.split('<').map(remove_tag).collect();
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&nbsp;", " "), ("&amp;", "&")];
    entities.iter().fold(plain, |text, (entity, character)| text.replace(entity, character)).trim().into()
}

/// The index of the deepest control of `tree` at `point`. In Swing, earlier siblings are in front. Panels are skipped,
/// since a transparent one, such as a glass pane, passes clicks on.
pub fn find_control_at(tree: &Tree, point: WindowPoint) -> Option<usize> {
    let (mut hit, mut range) = (None, 0..tree.nodes.len());
    while let Some(index) = range.next() {
        let node = &tree.nodes[index];
        let contains_point = node.bounds.is_some_and(|bounds| bounds.contains(point));
        if node.role == Role::ScrollArea && !contains_point {
            range.start = tree.subtree(index).end;
        } else if contains_point && node.role != Role::Group && !node.is(NodeState::Offscreen) {
            (hit, range.end) = (Some(index), tree.subtree(index).end);
        }
    }
    hit
}

#[cfg(test)]
mod tests {
    use deskhand_core::{point2, rect};

    use super::*;

    fn create_node(role: &str, name: &str, states: &str, parent_role: Role) -> Node {
        let info = ComponentInfo { role: role.into(), name: name.into(), states: states.into(), ..Default::default() };
        info.to_node(info.to_role(parent_role))
    }

    #[test]
    fn role_and_states_depend_on_the_parent() {
        let item = create_node("check box", "Wrap", "enabled,checked", Role::Menu);
        assert_eq!((item.role, item.states), (Role::MenuItem, NodeState::Checkable | NodeState::Checked));
        let row = create_node("label", "Row", "enabled,selected,focused", Role::List);
        assert_eq!((row.role, row.states), (Role::ListItem, NodeState::Selectable | NodeState::Selected));
        let field = create_node("text", "", "single line", Role::Group);
        assert_eq!((field.role, field.states), (Role::TextBox, NodeState::Disabled | NodeState::ReadOnly));
    }

    #[test]
    fn unscaled_bounds_are_mapped_to_physical_pixels() {
        let mapping = FrameMapping { reported: rect(100, 100, 400, 200), physical: rect(150, 150, 600, 300) };
        assert_eq!(mapping.map_bounds(rect(120, 110, 40, 20)), rect(180, 165, 60, 30));
        assert!(mapping.map_bounds(rect(-1, -1, 0, 0)).is_empty());
        assert!(mapping.map_bounds(rect(0, 0, i32::MAX, 1)).is_empty());
    }

    #[test]
    fn password_is_marked_in_any_container() {
        for parent_role in [Role::Group, Role::List, Role::Table] {
            assert!(create_node("password text", "", "enabled", parent_role).is(NodeState::Password));
        }
    }

    #[test]
    fn only_a_name_that_swing_renders_as_markup_is_stripped() {
        for (name, expected) in [("<HTML><b>De</b>lete<br>a &amp;lt; b</html>", "Delete a &lt; b"), ("a <b>", "a <b>")]
        {
            assert_eq!(create_node("label", name, "", Role::Group).name, expected);
        }
    }

    #[test]
    fn hit_is_the_front_control_outside_clipped_content() {
        let outline = [
            (0, Role::Group, rect(0, 0, 100, 100)),
            (0, Role::Menu, rect(0, 0, 20, 20)),
            (0, Role::ScrollArea, rect(0, 0, 100, 50)),
            (1, Role::List, rect(0, 0, 100, 400)),
            (0, Role::Button, rect(0, 60, 100, 20)),
        ];
        let nodes = outline.map(|(depth, role, bounds)| Node { depth, role, bounds: Some(bounds), ..Node::default() });
        let tree = Tree { nodes: nodes.into(), ..Tree::default() };
        assert_eq!([10, 30, 70, 90].map(|y| find_control_at(&tree, point2(5, y))), [Some(1), Some(3), Some(4), None]);
    }
}
