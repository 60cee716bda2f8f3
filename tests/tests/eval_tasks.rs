//! Every checker of `cargo xtask eval` fails on the untouched start, and passes after the scripted solution.

#[cfg(target_os = "linux")]
mod eval {
    use std::collections::BTreeSet;

    use deskhand_tests::eval::{Task, Workspace, list_tasks};
    use deskhand_tests::{DEFAULT_TIMEOUT, poll_until};

    fn verify_task(task: &Task) {
        println!("task {}", task.id);
        let mut workspace = Workspace::start();
        (task.prepare)(&mut workspace);
        assert!((task.check)(&mut workspace).is_err(), "the checker passes on the untouched start");
        (task.solve)(&mut workspace);
        // The app may still be writing its file.
        poll_until(DEFAULT_TIMEOUT, || (task.check)(&mut workspace).ok());
        (task.check)(&mut workspace).unwrap();
    }

    /// Defines one test for each prefix of the task ids.
    macro_rules! define_tests {
        ($($prefix:ident),*) => {
            $(#[test]
            fn $prefix() {
                list_tasks().filter(|task| task.id.starts_with(stringify!($prefix))).for_each(verify_task);
            })*

            #[test]
            fn prefixes_match_the_task_ids() {
                let prefixes = BTreeSet::from_iter(list_tasks().filter_map(|task| task.id.split('-').next()));
                assert_eq!(prefixes, BTreeSet::from([$(stringify!($prefix)),*]));
            }
        };
    }

    define_tests!(calc, writer, impress, pdf, mail, files, editor, image, gimp, database, web, swing, tk);
}
