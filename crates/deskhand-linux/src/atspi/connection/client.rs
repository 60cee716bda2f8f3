//! Typed AT-SPI calls to one app. A failed call gives `None` or an empty collection.

use std::collections::HashMap;
use std::sync::Arc;

use deskhand_core::{CellPosition, Role};
use futures_util::future::join_all;
use futures_util::join;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zbus::{DynamicType, Type, as_variant};

use super::app_connection::{AppConnection, Toolkit};
use super::bus::Bus;
use super::object_connection::ObjectConnection;
use super::object_ref::ObjectRef;
use super::object_ref::interface::*;
use super::watchdog::RequestWatchdog;
use crate::atspi::coordinate_transform::Extents;
use crate::atspi::role_mapping::{AtspiState, AtspiStateSet, atspi_role, map_role};

/// GTK 4 lists the actions of the whole window on every control.
const MAX_ACTIONS: i32 = 24;

/// The properties that one `GetAll` call returns. For Qt and GTK 4, only `name` is read.
#[derive(Debug, Clone, Default, Deserialize, Type)]
#[zbus(signature = "a{sv}")]
#[serde(default, rename_all = "PascalCase")]
pub struct CommonProperties {
    #[serde(with = "as_variant")]
    pub name: String,
    #[serde(with = "as_variant::optional")]
    pub description: Option<String>,
    #[serde(with = "as_variant")]
    pub accessible_id: String,
    #[serde(with = "as_variant::optional")]
    pub child_count: Option<i32>,
    #[serde(with = "as_variant::optional")]
    pub parent: Option<ObjectRef>,
}

#[derive(Default)]
pub struct InterfaceSet(Vec<String>);

impl InterfaceSet {
    pub fn has(&self, interface: &str) -> bool {
        self.0.iter().any(|name| name == interface)
    }
}

#[derive(Clone, Copy)]
pub enum Relation {
    LabeledBy = 2,
    FlowsTo = 10,
    FlowsFrom = 11,
}

/// The objects that [`Client::find_matches`] returns.
#[derive(Clone, Copy)]
pub enum MatchRule<'a> {
    ChildrenWithAnyState(&'a [AtspiState]),
    DescendantsWithAnyState(&'a [AtspiState]),
    DescendantsWithAnyRole(&'a [u32]),
}

pub struct Client<'a> {
    pub app: &'a Arc<AppConnection>,
    pub toolkit: Toolkit,
    bus: &'a Bus,
    watchdog: &'a RequestWatchdog,
}

impl<'a> Client<'a> {
    pub fn new(bus: &'a Bus, app: &'a Arc<AppConnection>, watchdog: &'a RequestWatchdog) -> Self {
        Self { app, toolkit: app.toolkit, bus, watchdog }
    }

    /// Whether `object` belongs to the app and not to another process that it embeds.
    pub fn is_app_object(&self, object: &ObjectRef) -> bool {
        object.bus_name == self.app.root.bus_name
    }

    pub fn select_connection(&self, object: &ObjectRef) -> ObjectConnection<'a> {
        let is_callee_required = self.is_app_object(object);
        let peer = self.app.peer_connection.as_ref().filter(|_| is_callee_required);
        ObjectConnection {
            connection: peer.unwrap_or(&self.bus.connection),
            watchdog: self.watchdog,
            is_callee_required,
        }
    }

    pub async fn call_method<T: DeserializeOwned + Type>(
        &self,
        object: &ObjectRef,
        interface: &str,
        method: &str,
        body: &(impl Serialize + DynamicType),
    ) -> Option<T> {
        self.select_connection(object).call_method(object, interface, method, body).await
    }

    pub async fn get_property<T: DeserializeOwned + Type>(
        &self,
        object: &ObjectRef,
        interface: &str,
        name: &str,
    ) -> Option<T> {
        self.select_connection(object).get_property(object, interface, name).await
    }

    /// `None` if the object no longer exists.
    pub async fn get_states(&self, object: &ObjectRef) -> Option<AtspiStateSet> {
        let words: Vec<u32> = self.call_method(object, ACCESSIBLE, "GetState", &()).await?;
        Some(AtspiStateSet::from_words(&words)).filter(|states| !states.has(AtspiState::Defunct))
    }

    pub async fn has_state(&self, object: &ObjectRef, state: AtspiState) -> bool {
        self.get_states(object).await.is_some_and(|states| states.has(state))
    }

    pub async fn get_native_role(&self, object: &ObjectRef) -> Option<u32> {
        self.call_method(object, ACCESSIBLE, "GetRole", &()).await
    }

    pub async fn get_role(&self, object: &ObjectRef) -> Option<Role> {
        self.get_native_role(object).await.map(map_role)
    }

    pub async fn get_name(&self, object: &ObjectRef) -> Option<String> {
        self.get_property(object, ACCESSIBLE, "Name").await
    }

    pub async fn get_child_count(&self, object: &ObjectRef) -> Option<i32> {
        self.get_property(object, ACCESSIBLE, "ChildCount").await
    }

    /// LibreOffice 7.4 crashes when it is asked for the attributes of a slide's table placeholder, which `GetAll` includes.
    async fn has_unsafe_attributes(&self, object: &ObjectRef) -> bool {
        self.toolkit == Toolkit::LibreOffice && self.get_native_role(object).await == Some(atspi_role::EMBEDDED)
    }

    pub async fn get_common_properties(&self, object: &ObjectRef) -> Option<CommonProperties> {
        self.read_common_properties(object, self.has_unsafe_attributes(object).await).await
    }

    /// The native role too, which is requested only once.
    pub async fn get_role_and_properties(&self, object: &ObjectRef) -> Option<(u32, CommonProperties)> {
        if self.toolkit == Toolkit::LibreOffice {
            let native_role = self.get_native_role(object).await?;
            return Some((
                native_role,
                self.read_common_properties(object, native_role == atspi_role::EMBEDDED).await?,
            ));
        }
        let (native_role, properties) = join!(self.get_native_role(object), self.read_common_properties(object, false));
        native_role.zip(properties)
    }

    async fn read_common_properties(
        &self,
        object: &ObjectRef,
        has_unsafe_attributes: bool,
    ) -> Option<CommonProperties> {
        if matches!(self.toolkit, Toolkit::Qt | Toolkit::Gtk4) {
            return Some(CommonProperties { name: self.get_name(object).await?, ..CommonProperties::default() });
        }
        if !has_unsafe_attributes
            && let Some(properties) = self.call_method(object, PROPERTIES, "GetAll", &ACCESSIBLE).await
        {
            return Some(properties);
        }
        let (name, child_count) = join!(self.get_name(object), self.get_child_count(object));
        Some(CommonProperties { name: name?, child_count, ..CommonProperties::default() })
    }

    pub async fn get_parent(&self, object: &ObjectRef) -> Option<ObjectRef> {
        self.get_property::<ObjectRef>(object, ACCESSIBLE, "Parent").await?.into_non_null()
    }

    /// The nearest ancestor with `role`, if it is at most `max_distance` levels above `object`.
    pub async fn find_ancestor(&self, object: &ObjectRef, role: Role, max_distance: usize) -> Option<ObjectRef> {
        let mut ancestor = object.clone();
        for _ in 0..max_distance {
            ancestor = self.get_parent(&ancestor).await?;
            if self.get_role(&ancestor).await? == role {
                return Some(ancestor);
            }
        }
        None
    }

    pub async fn get_index_in_parent(&self, object: &ObjectRef) -> Option<i32> {
        self.call_method(object, ACCESSIBLE, "GetIndexInParent", &()).await.filter(|&index| index >= 0)
    }

    pub async fn get_child(&self, object: &ObjectRef, index: i32) -> Option<ObjectRef> {
        self.call_method::<ObjectRef>(object, ACCESSIBLE, "GetChildAtIndex", &index).await?.into_non_null()
    }

    /// The caller must know that the child count is small: a spreadsheet reports billions.
    pub async fn get_children(&self, object: &ObjectRef) -> Vec<ObjectRef> {
        let children: Option<Vec<ObjectRef>> = self.call_method(object, ACCESSIBLE, "GetChildren", &()).await;
        children.into_iter().flatten().filter_map(ObjectRef::into_non_null).collect()
    }

    pub async fn get_selected_child(&self, object: &ObjectRef) -> Option<ObjectRef> {
        self.call_method::<ObjectRef>(object, SELECTION, "GetSelectedChild", &0).await?.into_non_null()
    }

    /// Returns matches in reading order. A `max_count` of 0 means no limit. Only the ATK bridge implements this.
    pub async fn find_matches(
        &self,
        root: &ObjectRef,
        rule: MatchRule<'_>,
        max_count: usize,
    ) -> Option<Vec<ObjectRef>> {
        const MATCH_ALL: i32 = 1;
        const MATCH_ANY: i32 = 2;
        const READING_ORDER: u32 = 1;
        let (mut state_bits, mut role_bits) = (vec![0_i32; 2], vec![0_i32; 4]);
        let set_bit = |words: &mut [i32], bit: u32| words[bit as usize / 32] |= 1 << (bit % 32);
        let (state_mode, role_mode) = match rule {
            MatchRule::ChildrenWithAnyState(states) | MatchRule::DescendantsWithAnyState(states) => {
                states.iter().for_each(|&state| set_bit(&mut state_bits, state as u32));
                (MATCH_ANY, MATCH_ALL)
            }
            MatchRule::DescendantsWithAnyRole(roles) => {
                roles.iter().for_each(|&role| set_bit(&mut role_bits, role));
                (MATCH_ALL, MATCH_ANY)
            }
        };
        let is_recursive = !matches!(rule, MatchRule::ChildrenWithAnyState(_));
        let (attributes, interfaces) = (HashMap::<&str, &str>::new(), Vec::<&str>::new());
        let rule = (state_bits, state_mode, attributes, MATCH_ALL, role_bits, role_mode, interfaces, MATCH_ALL, false);
        let max_count = i32::try_from(max_count).unwrap_or(i32::MAX);
        self.call_method(root, COLLECTION, "GetMatches", &(rule, READING_ORDER, max_count, is_recursive)).await
    }

    pub async fn get_interfaces(&self, object: &ObjectRef) -> InterfaceSet {
        InterfaceSet(self.call_method(object, ACCESSIBLE, "GetInterfaces", &()).await.unwrap_or_default())
    }

    pub async fn get_attributes(&self, object: &ObjectRef) -> HashMap<String, String> {
        if self.has_unsafe_attributes(object).await {
            return HashMap::new();
        }
        self.call_method(object, ACCESSIBLE, "GetAttributes", &()).await.unwrap_or_default()
    }

    pub async fn get_relation_targets(&self, object: &ObjectRef, relations: &[Relation]) -> Vec<ObjectRef> {
        let relation_set: Vec<(u32, Vec<ObjectRef>)> =
            self.call_method(object, ACCESSIBLE, "GetRelationSet", &()).await.unwrap_or_default();
        let is_requested = |number: u32| relations.iter().any(|&relation| relation as u32 == number);
        let targets =
            relation_set.into_iter().filter(|(number, _)| is_requested(*number)).flat_map(|(_, targets)| targets);
        targets.filter_map(ObjectRef::into_non_null).collect()
    }

    /// Screen coordinates (0), since Qt 5's window coordinates are invalid. GTK 4 has only window coordinates (1).
    pub fn coordinate_type(&self) -> u32 {
        u32::from(self.toolkit == Toolkit::Gtk4)
    }

    pub async fn get_extents(&self, object: &ObjectRef) -> Option<Extents> {
        let extents: (i32, i32, i32, i32) =
            self.call_method(object, COMPONENT, "GetExtents", &self.coordinate_type()).await?;
        Some(extents.into())
    }

    pub async fn get_object_at_point(&self, object: &ObjectRef, (x, y): (i32, i32)) -> Option<ObjectRef> {
        let arguments = (x, y, self.coordinate_type());
        let hit: ObjectRef = self.call_method(object, COMPONENT, "GetAccessibleAtPoint", &arguments).await?;
        hit.into_non_null().filter(|hit| hit != object)
    }

    pub async fn get_action_name(&self, object: &ObjectRef, index: i32) -> Option<String> {
        self.call_method(object, ACTION, "GetName", &index).await
    }

    /// Makes one call for each name, since `GetActions` crashes some versions of the ATK bridge.
    pub async fn get_action_names(&self, object: &ObjectRef, interfaces: &InterfaceSet) -> Vec<String> {
        let count = if interfaces.has(ACTION) { self.get_property(object, ACTION, "NActions").await } else { None };
        let names = (0..count.unwrap_or(0).min(MAX_ACTIONS)).map(|index| self.get_action_name(object, index));
        join_all(names).await.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// The current value in the control's model.
    pub async fn get_number(&self, object: &ObjectRef) -> Option<f64> {
        let number: f64 = self.get_property(object, VALUE, "CurrentValue").await?;
        // Browsers store single precision, in which 0.3 widens to 0.30000001192092896.
        let is_widened = number.fract() != 0.0 && f64::from(number as f32) == number;
        if is_widened { (number as f32).to_string().parse().ok() } else { Some(number) }
    }

    pub async fn get_cell(&self, table: &ObjectRef, position: CellPosition) -> Option<ObjectRef> {
        let arguments = (i32::try_from(position.row).ok()?, i32::try_from(position.column).ok()?);
        self.call_method::<ObjectRef>(table, TABLE, "GetAccessibleAt", &arguments).await?.into_non_null()
    }

    pub async fn get_cell_position(&self, table: &ObjectRef, cell: &ObjectRef) -> Option<CellPosition> {
        let index = self.get_index_in_parent(cell).await?;
        let query = async |method| u32::try_from(self.call_method::<i32>(table, TABLE, method, &index).await?).ok();
        let (row, column) = join!(query("GetRowAtIndex"), query("GetColumnAtIndex"));
        Some(CellPosition { row: row?, column: column? })
    }
}
