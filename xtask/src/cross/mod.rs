//! `cargo xtask cross`: lints for Windows and macOS, and the Windows tests under Wine.

mod sysroot;
mod wine;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::command::{capture_output, create_cargo_command, run_command};
use crate::compiler::enable_clippy;
use crate::install::install_packages;
use crate::test_output::run_test_command;

const WINDOWS: &str = "x86_64-pc-windows-gnu";
const MACOS: &str = "aarch64-apple-darwin";
pub const PACKAGES: &[&str] = &[
    "debian-archive-keyring",
    "gcc-mingw-w64-x86-64-win32",
    "mmdebstrap",
    "openbox",
    "x11-xkb-utils",
    "xauth",
    "xvfb",
];
/// The test binaries with Windows-specific behavior: paths, file locks and state files as well as Win32 calls.
const WINE_TEST_BINARIES: [&str; 12] = [
    "deskhand_backend",
    "engine_exit",
    "deskhand_office",
    "deskhand_policy",
    "deskhand_windows",
    "deskhand_engine",
    "deskhand",
    LONGEST_TEST_BINARY,
    "windows_isolated",
    "wine",
    EXTENDED_TEST_BINARY,
    GERMAN_TEST_BINARY,
];
/// It takes longer than all the others together.
const LONGEST_TEST_BINARY: &str = "windows";
/// The test binary whose ignored tests take too long for `.ci/run`.
const EXTENDED_TEST_BINARY: &str = "wine_uia";
/// The test binary that needs a German keyboard layout and a display scale of 175%.
const GERMAN_TEST_BINARY: &str = "wine_german";
/// The tests under Wine run no OCR, and optimizing these crates would take minutes.
const UNOPTIMIZED_CRATES: [&str; 8] = [
    "deskhand-ocr",
    "deskhand-vision",
    "fast_image_resize",
    "rten",
    "rten-gemm",
    "rten-simd",
    "rten-tensor",
    "rten-vecmath",
];

#[derive(clap::Args)]
pub struct Options {
    /// Run only the tests whose names contain one of these, and skip macOS
    filters: Vec<String>,
    /// Also run the conformance suite against the fake UI Automation client, which takes minutes
    #[arg(long)]
    extended: bool,
    /// Only compile and lint, without Wine
    #[arg(long, conflicts_with_all = ["filters", "extended"])]
    no_run: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let is_supported = cfg!(all(target_os = "linux", target_arch = "x86_64"));
    ensure!(is_supported, "this task needs Linux on x86-64; here, `cargo xtask test` runs the tests natively");
    install_packages(PACKAGES)?;
    let cache_directory = dirs::cache_dir().context("this user has no cache directory")?.join("deskhand/cross");
    std::fs::create_dir_all(&cache_directory)?;
    let create_target = |name, subcommand| {
        sysroot::install_sysroot(&cache_directory, name, subcommand).map(|sysroot| Target { name, sysroot })
    };
    if options.no_run {
        build_and_lint(&create_target(WINDOWS, "build")?)?;
        return create_target(MACOS, "check")?.run_clippy();
    }
    std::thread::scope(|scope| {
        // Installing Wine is mostly downloading, so it runs in parallel with the compiler.
        let wine = scope.spawn(|| wine::install_wine(&cache_directory));
        let macos = options.filters.is_empty().then(|| create_target(MACOS, "check")).transpose()?;
        let binaries = build_and_lint(&create_target(WINDOWS, "build")?)?;
        let wine = wine.join().expect("the Wine installation thread panicked")?;
        run_checks(&binaries, &wine, macos.as_ref(), options)
    })
}

/// The tests of a binary run one at a time and use one core, so all other checks run beside the longest binary.
fn run_checks(binaries: &[TestBinary], wine: &Path, macos: Option<&Target>, options: &Options) -> Result<()> {
    let run_binaries = |is_longest: bool| {
        let selected = binaries.iter().filter(|binary| (binary.name == LONGEST_TEST_BINARY) == is_longest);
        Vec::from_iter(selected.map(|binary| binary.run_tests(wine, options)))
    };
    let results = std::thread::scope(|scope| {
        let longest = scope.spawn(|| run_binaries(true));
        let mut results = run_binaries(false);
        results.extend(macos.map(Target::run_clippy));
        results.extend(longest.join().expect("the test thread panicked"));
        results
    });
    let failures = Vec::from_iter(results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")));
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

struct TestBinary {
    name: &'static str,
    program: PathBuf,
    package_directory: PathBuf,
}

impl TestBinary {
    fn run_tests(&self, wine: &Path, options: &Options) -> Result<()> {
        let mut command = wine::create_wine_command(wine, &self.program);
        if self.name == GERMAN_TEST_BINARY {
            command.env("DESKHAND_WINE_LAYOUT", "de").env("DESKHAND_WINE_DPI", "168");
        }
        if self.name == EXTENDED_TEST_BINARY && options.extended {
            command.arg("--include-ignored");
        }
        run_test_command(command.current_dir(&self.package_directory).args(&options.filters))
    }
}

/// Returns each of [`WINE_TEST_BINARIES`].
fn build_and_lint(windows: &Target) -> Result<Vec<TestBinary>> {
    let build = || {
        let mut cargo = windows.create_command("build");
        enable_clippy(&mut cargo);
        cargo
    };
    // `--all-targets` omits the tests that do not run by default, and overrides `--test`.
    run_command(build().arg("--test=windows_apps"))?;
    run_command(build().arg("--all-targets"))?;
    let messages = capture_output(build().args(["--all-targets", "--message-format=json"]))?;
    let artifacts = messages.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let find_binary = |name: &'static str| {
        // A program has its library's name, and no tests.
        let test = artifacts.iter().find(|artifact| {
            let target = &artifact["target"];
            target["name"] == name && target["kind"][0] != "bin" && artifact["profile"]["test"] == true
        })?;
        let package_directory = Path::new(test["manifest_path"].as_str()?).parent()?.into();
        Some(TestBinary { name, program: test["executable"].as_str()?.into(), package_directory })
    };
    WINE_TEST_BINARIES
        .iter()
        .map(|name| find_binary(name).with_context(|| format!("cargo built no tests named {name}")))
        .collect()
}

struct Target {
    name: &'static str,
    /// `None` if the toolchain includes the target.
    sysroot: Option<PathBuf>,
}

impl Target {
    fn run_clippy(&self) -> Result<()> {
        run_command(self.create_command("clippy").args(["--all-targets", "--jobs=1", "--", "-D", "warnings"]))
    }

    fn create_command(&self, subcommand: &str) -> Command {
        let mut cargo =
            create_cargo_command(&format!("{subcommand} --locked --workspace --features deskhand-tests/wine"));
        cargo.args(["--target", self.name]);
        cargo.args(UNOPTIMIZED_CRATES.map(|name| format!("--config=profile.dev.package.{name}.opt-level=0")));
        if let Some(sysroot) = &self.sysroot {
            let flags = format!("CARGO_TARGET_{}_RUSTFLAGS", self.name.replace('-', "_").to_uppercase());
            // `RUSTFLAGS` would override the target-specific flags.
            cargo.env_remove("RUSTFLAGS").env(flags, format!("--sysroot {}", sysroot.display()));
        }
        cargo
    }
}
