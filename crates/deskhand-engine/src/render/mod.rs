//! The text of a response, rendered from a tool's typed output within a token budget.

mod action;
mod cursor;
mod document;
mod observation;
mod system;
mod token_estimate;
mod window;
mod workflow;
mod writer;

pub use cursor::{Continuation, CursorStore};
pub use document::format_row;
pub use token_estimate::{estimate_tokens, truncate_to_tokens};
pub use window::format_element_reference;
pub use workflow::format_step_fields;
pub use writer::TextWriter;

pub trait Render {
    /// Writes the text of this output. Listings are cut to the lines that fit, so serialize it afterwards.
    fn render(&mut self, writer: &mut TextWriter);
}

impl<T: Render> Render for Option<T> {
    fn render(&mut self, writer: &mut TextWriter) {
        if let Some(output) = self {
            output.render(writer);
        }
    }
}
