//! The ways to fetch the children of an element: by level, filtered, or with the whole subtree.

use std::collections::HashMap;

use deskhand_core::{ErrorCode, NodeState, Result};
use windows::Win32::UI::Accessibility::*;

use super::properties::PropertyValue;
use super::{Element, get_client};
use crate::native::HresultExt;

/// A provider compares each child with each excluded one.
const MAX_EXCLUDED_CHILD_COUNT: usize = 8;
/// A batch fetches the leaves among the children again, so it needs one subtree for this many children.
const MAX_CHILDREN_PER_SUBTREE: usize = 8;

/// Converts the null array that an element without children can return to `None`.
fn to_optional(array: windows::core::Result<IUIAutomationElementArray>) -> Result<Option<IUIAutomationElementArray>> {
    match array {
        Err(error) if error.code().is_ok() => Ok(None),
        array => array.map(Some).map_hresult("cannot read the control"),
    }
}

/// Matches the elements that a read includes, other than `excluded`.
fn create_exclusion_condition(includes_offscreen: bool, excluded: &[&Element]) -> Result<IUIAutomationCondition> {
    let client = get_client()?;
    let base_condition = if includes_offscreen { &client.true_condition } else { &client.visible_condition };
    // SAFETY: each object is live, and the condition copies the runtime id. No call reaches the app.
    let exclude = |condition: IUIAutomationCondition, element: &&Element| unsafe {
        let id = PropertyValue::read_cached(&element.raw, UIA_RuntimeIdPropertyId);
        let is_element = client.automation.CreatePropertyCondition(UIA_RuntimeIdPropertyId, &id.0)?;
        client.automation.CreateAndCondition(&condition, &client.automation.CreateNotCondition(&is_element)?)
    };
    excluded.iter().try_fold(base_condition.clone(), exclude).map_hresult("cannot create a condition")
}

impl Element {
    pub fn list_children(&self) -> Result<Vec<Self>> {
        let client = get_client()?;
        let array = match self.has_cached_subtree {
            // SAFETY: the element is live, and this makes no call to the app.
            true => to_optional(unsafe { self.raw.GetCachedChildren() })?,
            false => self.find_children(&client.true_condition, &client.child_caches[self.property_set as usize])?,
        };
        self.complete_properties(self.collect_children(array)?)
    }

    /// Like [`Self::list_children`], but the same call also fetches all their descendants.
    pub fn list_children_with_descendants(&self) -> Result<Vec<Self>> {
        let Some(cache) = self.select_subtree_cache()? else { return self.list_children() };
        // SAFETY: both objects are live.
        let raw = unsafe { self.raw.BuildUpdatedCache(cache) }.map_hresult("cannot read the control")?;
        Self { raw, has_cached_subtree: true, ..self.clone() }.list_children()
    }

    /// The children that are in view or focused, and the number of the others.
    pub fn list_visible_children(&self) -> Result<(Vec<Self>, u32)> {
        if self.has_cached_subtree {
            return Ok((self.list_children()?, 0));
        }
        let client = get_client()?;
        let array = self.find_children(&client.visible_condition, &client.child_caches[self.property_set as usize])?;
        let children = self.complete_properties(self.collect_children(array)?)?;
        let hidden = self.find_children(&client.hidden_condition, &client.empty_cache)?;
        // SAFETY: the array is live.
        let hidden_count = hidden.map_or(Ok(0), |hidden| unsafe { hidden.Length() });
        Ok((children, hidden_count.map_hresult("cannot read the control")? as u32))
    }

    /// Fetches the descendants of all of its `children` that meet `is_bounded` in one call, where that saves calls.
    pub fn prefetch_subtrees(
        &self,
        children: &mut [Self],
        includes_offscreen: bool,
        is_bounded: impl Fn(&Self) -> bool,
    ) -> Result<()> {
        let Some(cache) = self.select_subtree_cache()? else { return Ok(()) };
        let is_read = |child: &&Self| {
            let states = child.properties.states;
            includes_offscreen || !states.contains(NodeState::Offscreen) || states.contains(NodeState::Focused)
        };
        let is_included =
            |child: &Self| is_bounded(child) && child.has_runtime_id() && child.property_set <= self.property_set;
        let containers = children.iter().filter(is_read).filter(|child| !child.properties.is_leaf());
        let (included, excluded): (Vec<_>, Vec<_>) = containers.partition(|child| is_included(child));
        if included.len() < children.iter().filter(is_read).count().div_ceil(MAX_CHILDREN_PER_SUBTREE).max(2)
            || excluded.len() > MAX_EXCLUDED_CHILD_COUNT
            || !excluded.iter().all(|child| child.has_runtime_id())
        {
            return Ok(());
        }
        let condition = create_exclusion_condition(includes_offscreen, &excluded)?;
        let fetched = self.collect_children(self.find_children(&condition, cache)?)?;
        let mut fetched: HashMap<_, _> = fetched.into_iter().map(|child| (child.key.clone(), child)).collect();
        for child in children.iter_mut().filter(|child| is_included(child)) {
            if let Some(subtree) = fetched.remove(&child.key) {
                *child = Self { has_cached_subtree: true, ..subtree };
            }
        }
        Ok(())
    }

    /// `None` if its descendants are cached already, or the client cannot cache them.
    fn select_subtree_cache(&self) -> Result<Option<&'static IUIAutomationCacheRequest>> {
        Ok(get_client()?.subtree_caches.get(self.property_set as usize).filter(|_| !self.has_cached_subtree))
    }

    /// Fetches again each of `children` whose provider fills properties that were not requested.
    fn complete_properties(&self, children: Vec<Self>) -> Result<Vec<Self>> {
        let complete = |child: Self| if child.property_set > self.property_set { child.refresh() } else { Ok(child) };
        let exists = |child: &Result<Self>| !child.as_ref().is_err_and(|error| error.code == ErrorCode::StaleRef);
        children.into_iter().map(complete).filter(exists).collect()
    }

    fn find_children(
        &self,
        condition: &IUIAutomationCondition,
        cache: &IUIAutomationCacheRequest,
    ) -> Result<Option<IUIAutomationElementArray>> {
        // SAFETY: each object is live.
        to_optional(unsafe { self.raw.FindAllBuildCache(TreeScope_Children, condition, cache) })
    }

    fn collect_children(&self, array: Option<IUIAutomationElementArray>) -> Result<Vec<Self>> {
        let Some(array) = array else { return Ok(Vec::new()) };
        let create_child = |index| {
            // SAFETY: the array is live, and the index is below its length.
            let child = Self::new(unsafe { array.GetElement(index) }?, &format!("{}/{index}", self.key.0));
            let property_set =
                self.property_set.for_child(&self.properties, &child.properties, child.get_hwnd().is_some());
            Ok(Self { has_cached_subtree: self.has_cached_subtree, property_set, ..child })
        };
        // SAFETY: the array is live.
        let length = unsafe { array.Length() };
        length.and_then(|length| (0..length).map(create_child).collect()).map_hresult("cannot read the control")
    }
}
