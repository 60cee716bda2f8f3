//! The Text pattern of the self-test's field, whose text is constant.

use std::sync::atomic::{AtomicI32, Ordering};

use windows::Win32::Foundation::E_INVALIDARG;
use windows::Win32::System::Com::SAFEARRAY;
use windows::Win32::System::Ole::{SafeArrayCreateVector, SafeArrayPutElement};
use windows::Win32::System::Variant::{VARIANT, VT_UNKNOWN};
use windows::Win32::UI::Accessibility::*;
use windows::core::{AsImpl, BOOL, BSTR, Interface, Ref, implement};

use super::pattern_controls::{ComResult, Provider, Provider_Impl, reject_methods};

/// ASCII, so that each byte is a character.
const TEXT: &str = "one two";
const TEXT_LENGTH: i32 = TEXT.len() as i32;

#[implement(ITextRangeProvider)]
struct TextRange {
    field: Provider,
    /// The start and the end, indexed by `TextPatternRangeEndpoint`.
    endpoints: [AtomicI32; 2],
}

fn create_range(field: &Provider, endpoints: [i32; 2]) -> ITextRangeProvider {
    TextRange { field: field.clone(), endpoints: endpoints.map(AtomicI32::new) }.into()
}

fn get_range_endpoints(range: &Ref<ITextRangeProvider>) -> ComResult<[i32; 2]> {
    // SAFETY: UI Automation passes a provider only the ranges that it has created.
    let range: &TextRange = unsafe { range.ok()?.as_impl() };
    Ok(range.get_endpoints())
}

fn select_endpoint(endpoints: [i32; 2], endpoint: TextPatternRangeEndpoint) -> ComResult<i32> {
    endpoints.get(endpoint.0 as usize).copied().ok_or_else(|| E_INVALIDARG.into())
}

impl TextRange {
    fn get_endpoints(&self) -> [i32; 2] {
        self.endpoints.each_ref().map(|offset| offset.load(Ordering::Relaxed))
    }

    /// An endpoint that passes the other one moves it too.
    fn move_endpoint(&self, endpoint: TextPatternRangeEndpoint, offset: i32) {
        let [start, end] = self.get_endpoints();
        let is_start = endpoint == TextPatternRangeEndpoint_Start;
        let offsets = if is_start { [offset, end.max(offset)] } else { [start.min(offset), offset] };
        self.endpoints.iter().zip(offsets).for_each(|(stored, offset)| stored.store(offset, Ordering::Relaxed));
    }
}

impl ITextProvider_Impl for Provider_Impl {
    fn GetSelection(&self) -> ComResult<*mut SAFEARRAY> {
        let range = create_range(self, serde_json::from_value(self.get_value()).unwrap_or([0; 2]));
        // SAFETY: the array has one element, which takes its own reference. The caller frees the array.
        unsafe {
            let array = SafeArrayCreateVector(VT_UNKNOWN, 0, 1);
            SafeArrayPutElement(array, &0, range.as_raw()).map(|()| array)
        }
    }

    fn DocumentRange(&self) -> ComResult<ITextRangeProvider> {
        Ok(create_range(self, [0, TEXT_LENGTH]))
    }

    fn SupportedTextSelection(&self) -> ComResult<SupportedTextSelection> {
        Ok(SupportedTextSelection_Single)
    }

    reject_methods! {
        GetVisibleRanges() -> *mut SAFEARRAY;
        RangeFromChild(Ref<IRawElementProviderSimple>) -> ITextRangeProvider;
        RangeFromPoint(&UiaPoint) -> ITextRangeProvider;
    }
}

impl ITextRangeProvider_Impl for TextRange_Impl {
    fn Clone(&self) -> ComResult<ITextRangeProvider> {
        Ok(create_range(&self.field, self.get_endpoints()))
    }

    fn GetEnclosingElement(&self) -> ComResult<IRawElementProviderSimple> {
        Ok(self.field.clone().into())
    }

    fn GetText(&self, max_length: i32) -> ComResult<BSTR> {
        let [start, end] = self.get_endpoints();
        let length = if max_length < 0 { end - start } else { max_length.min(end - start) };
        Ok(TEXT[start as usize..][..length as usize].into())
    }

    fn MoveEndpointByUnit(&self, endpoint: TextPatternRangeEndpoint, _: TextUnit, count: i32) -> ComResult<i32> {
        let previous_offset = select_endpoint(self.get_endpoints(), endpoint)?;
        let offset = previous_offset.saturating_add(count).clamp(0, TEXT_LENGTH);
        self.move_endpoint(endpoint, offset);
        Ok(offset - previous_offset)
    }

    fn MoveEndpointByRange(
        &self,
        endpoint: TextPatternRangeEndpoint,
        other: Ref<ITextRangeProvider>,
        other_endpoint: TextPatternRangeEndpoint,
    ) -> ComResult {
        self.move_endpoint(endpoint, select_endpoint(get_range_endpoints(&other)?, other_endpoint)?);
        Ok(())
    }

    fn Select(&self) -> ComResult {
        self.field.set_value(self.get_endpoints())
    }

    reject_methods! {
        Compare(Ref<ITextRangeProvider>) -> BOOL;
        CompareEndpoints(TextPatternRangeEndpoint, Ref<ITextRangeProvider>, TextPatternRangeEndpoint) -> i32;
        ExpandToEnclosingUnit(TextUnit) -> ();
        FindAttribute(UIA_TEXTATTRIBUTE_ID, &VARIANT, BOOL) -> ITextRangeProvider;
        FindText(&BSTR, BOOL, BOOL) -> ITextRangeProvider;
        GetAttributeValue(UIA_TEXTATTRIBUTE_ID) -> VARIANT;
        GetBoundingRectangles() -> *mut SAFEARRAY;
        Move(TextUnit, i32) -> i32;
        AddToSelection() -> ();
        RemoveFromSelection() -> ();
        ScrollIntoView(BOOL) -> ();
        GetChildren() -> *mut SAFEARRAY;
    }
}

#[cfg(test)]
mod tests {
    use windows::Win32::System::Ole::{SafeArrayDestroy, SafeArrayGetElement};

    use super::*;
    use crate::native::hwnd::Hwnd;

    #[test]
    fn range_is_moved_selected_and_returned_as_the_selection() {
        let (start, end) = (TextPatternRangeEndpoint_Start, TextPatternRangeEndpoint_End);
        let field: ITextProvider = Provider { window: Hwnd(0), index: 0 }.into();
        // SAFETY: each object is live, and the array has one element, of which a reference is taken.
        let selected_text = unsafe {
            let range = field.DocumentRange().unwrap();
            range.MoveEndpointByRange(end, &range.Clone().unwrap(), start).unwrap();
            assert_eq!(range.MoveEndpointByUnit(end, TextUnit_Character, 99), Ok(TEXT_LENGTH));
            range.MoveEndpointByUnit(start, TextUnit_Character, 4).unwrap();
            range.Select().unwrap();
            let (array, mut selection) = (field.GetSelection().unwrap(), None::<ITextRangeProvider>);
            SafeArrayGetElement(array, &0, (&raw mut selection).cast()).unwrap();
            SafeArrayDestroy(array).unwrap();
            selection.unwrap().GetText(-1).unwrap()
        };
        assert_eq!(selected_text, "two");
    }
}
