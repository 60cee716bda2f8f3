//! Tables, encodings and decisions that make no system call.

pub mod capture_strategy;
pub mod clipboard_formats;
pub mod control_classes;
pub mod control_types;
pub mod element_properties;
pub mod errors;
pub mod fetch_plan;
pub mod input_encoding;
pub mod java_components;
pub mod keys;
pub mod launch;
pub mod message_input;
pub mod pattern_calls;
pub mod property_sets;
pub mod stacking_order;
pub mod supervisor_protocol;
pub mod text;
pub mod tray_icons;
pub mod tree_annotation;
pub mod tree_dump;
pub mod window_classification;

#[cfg(test)]
fn create_proptest_config() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
