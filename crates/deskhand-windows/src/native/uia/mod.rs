//! The UI Automation client. It runs on watchdog threads, which are in the multithreaded apartment and own no windows.

mod children;
mod dump;
mod element;
mod patterns;
mod properties;
mod scrolling;

use deskhand_backend::WatchdogExecutor;
use deskhand_core::{APP_TIMEOUT, Deadline, Result, ScreenPoint};
pub use dump::dump_tree;
pub use element::Element;
use parking_lot::Mutex;
pub use properties::list_cached_properties;
use windows::Win32::Foundation::POINT;
use windows::Win32::System::Com::{CLSCTX_INPROC_SERVER, CoCreateInstance};
use windows::Win32::UI::Accessibility::*;
use windows::core::Interface;

use super::hwnd::Hwnd;
use super::{HresultExt, initialize_com};
use crate::portable::property_sets::PropertySet;

const CONNECTION_TIMEOUT_MS: u32 = 2000;
/// Longer than the watchdog's timeout, so that it only releases an abandoned thread.
const TRANSACTION_TIMEOUT_MS: u32 = 10_000;

struct Client {
    automation: IUIAutomation,
    /// All properties of a node, fetched with the element in one round trip. Its filter is the control view.
    cache: IUIAutomationCacheRequest,
    /// Like `cache`, for each [`PropertySet`].
    child_caches: Vec<IUIAutomationCacheRequest>,
    /// Like `child_caches`, for an element and all its descendants. Empty if the client does not implement that scope.
    subtree_caches: Vec<IUIAutomationCacheRequest>,
    /// Requests no property, for counting elements.
    empty_cache: IUIAutomationCacheRequest,
    true_condition: IUIAutomationCondition,
    /// Matches an element that is in view or has the keyboard focus.
    visible_condition: IUIAutomationCondition,
    hidden_condition: IUIAutomationCondition,
}

// SAFETY: these objects belong to the multithreaded apartment, which lasts as long as the process.
unsafe impl Send for Client {}
// SAFETY: as above; the requests and conditions are never changed after they are made.
unsafe impl Sync for Client {}

fn create_client() -> windows::core::Result<Client> {
    initialize_com();
    // SAFETY: COM is ready, and each object is used through its own interface.
    unsafe {
        let automation: IUIAutomation = CoCreateInstance(&CUIAutomation8, None, CLSCTX_INPROC_SERVER)?;
        if let Ok(settings) = automation.cast::<IUIAutomation2>() {
            settings.SetConnectionTimeout(CONNECTION_TIMEOUT_MS).ok();
            settings.SetTransactionTimeout(TRANSACTION_TIMEOUT_MS).ok();
            settings.SetAutoSetFocus(false).ok();
        }
        let create_cache = |scope, set: PropertySet| {
            let cache = automation.CreateCacheRequest()?;
            list_cached_properties()
                .filter(|(_, name)| PropertySet::for_property(name) <= set)
                .try_for_each(|(id, _)| cache.AddProperty(id))?;
            cache.SetTreeScope(scope).map(|()| cache)
        };
        let create_caches = |scope| -> windows::core::Result<Vec<_>> {
            PropertySet::ALL.into_iter().map(|set| create_cache(scope, set)).collect()
        };
        let visible_condition = automation.CreateOrCondition(
            &automation.CreatePropertyCondition(UIA_IsOffscreenPropertyId, &false.into())?,
            &automation.CreatePropertyCondition(UIA_HasKeyboardFocusPropertyId, &true.into())?,
        )?;
        // The first call in a process fails if another runs concurrently.
        automation.GetRootElement()?;
        Ok(Client {
            cache: create_cache(TreeScope_Element, PropertySet::Web)?,
            child_caches: create_caches(TreeScope_Element)?,
            subtree_caches: create_caches(TreeScope_Subtree).unwrap_or_default(),
            empty_cache: automation.CreateCacheRequest()?,
            true_condition: automation.CreateTrueCondition()?,
            hidden_condition: automation.CreateNotCondition(&visible_condition)?,
            visible_condition,
            automation,
        })
    }
}

fn get_client() -> Result<&'static Client> {
    static CLIENT: Mutex<Option<&'static Client>> = Mutex::new(None);
    let mut client = CLIENT.lock();
    match *client {
        Some(client) => Ok(client),
        None => Ok(*client.insert(Box::leak(Box::new(create_client().map_hresult("cannot start UI Automation")?)))),
    }
}

pub fn probe_client(deadline: &Deadline) -> Result<String> {
    WatchdogExecutor::default()
        .run(0, APP_TIMEOUT * 3, deadline, |_| get_client().map(|_| "UI Automation, and Win32 controls".into()))
}

/// False for a partial implementation, such as Wine's, which has neither tree views nor control patterns.
pub fn is_client_complete() -> bool {
    // SAFETY: the object is live.
    get_client().is_ok_and(|client| unsafe { client.automation.ControlViewWalker() }.is_ok())
}

pub fn get_window_element(window: Hwnd) -> Result<Element> {
    let client = get_client()?;
    // SAFETY: a stale window handle is an error.
    let element = unsafe {
        client.automation.ElementFromHandle(window.raw()).and_then(|element| element.BuildUpdatedCache(&client.cache))
    };
    Ok(Element::new(element.map_hresult("cannot read the window")?, &format!("w{}", window.0)))
}

/// Gives `window` the keyboard focus. UI Automation can activate a window even where `SetForegroundWindow` is denied.
pub fn focus_window(window: Hwnd) -> Result<()> {
    // SAFETY: the element is live.
    unsafe { get_window_element(window)?.raw.SetFocus() }.map_hresult("cannot focus the window")
}

/// The element of the control view at a point of the screen, or the leaf that it is part of.
pub fn find_element_at(point: ScreenPoint) -> Result<Element> {
    let client = get_client()?;
    // SAFETY: each object is live. A missing parent is a null result, which is an error and ends the iteration.
    let chain = unsafe {
        let hit =
            client.automation.ElementFromPoint(POINT { x: point.x, y: point.y }).map_hresult("cannot hit-test")?;
        let walker = client.automation.ControlViewWalker().map_hresult("cannot hit-test")?;
        let hit = walker.NormalizeElementBuildCache(&hit, &client.cache).map_hresult("cannot hit-test")?;
        std::iter::successors(Some(hit), |child| walker.GetParentElementBuildCache(child, &client.cache).ok())
            .take(3)
            .collect::<Vec<_>>()
    };
    let mut chain: Vec<_> = chain.into_iter().map(|element| Element::new(element, "hit")).collect();
    Ok(chain.swap_remove(chain.iter().rposition(|element| element.properties.is_leaf()).unwrap_or(0)))
}
