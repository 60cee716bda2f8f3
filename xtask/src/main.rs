//! Development tasks. `cargo xtask --help` lists them.

mod bench;
mod check_layers;
mod clients;
mod command;
mod compiler;
mod controls;
mod cross;
mod demo;
mod deny;
mod deploy;
mod eval;
mod install;
mod package;
mod plugin;
mod portals;
mod sdk;
mod test;
mod test_output;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run a task in a real editor on a headless desktop, printing each call and response
    Demo,
    /// Check formatting, lints and layers, and run every test
    Test(test::Options),
    /// Measure Deskhand against cua-driver and xa11y on the same windows, and print the ratios
    Bench(bench::Options),
    /// Serve realistic tasks to a model through Deskhand or a peer, and compare the costs
    #[command(subcommand)]
    Eval(eval::Options),
    /// Lint for Windows and macOS, and run the Windows tests under Wine
    Cross(cross::Options),
    /// Run the tests on headless GNOME Shell and KWin, which are unpacked into target/
    Portals(portals::Options),
    /// Write the archive, the wheel, the npm package and the dsh plugin into dist/
    Package(package::Options),
    /// Test Deskhand in the real Claude Code, Codex and Gemini CLI, with a scripted model
    Clients,
    /// Test the slower kinds of control on every toolkit, real web libraries, and drags under load
    Controls,
    /// Build the container image, run a task in it, and run the Kubernetes manifests in a cluster
    Deploy(deploy::Options),
    /// Install the Debian packages that `test` and `cross` need
    Install,
    /// Check the licenses and sources of dependencies, and the bans in deny.toml
    Deny,
    /// Check that dependencies between crates, and between the engine's modules, point one way
    CheckLayers,
    /// Check the Python client, then install both clients' packages and run their README examples
    Sdk,
    /// Regenerate the types of the clients in sdk/ from the Rust types
    GenerateProtocol,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Cross(options) => cross::run(&options),
        Task::Portals(options) => portals::run(&options),
        Task::Package(options) => package::run(&options),
        Task::Clients => clients::run(),
        Task::Controls => controls::run(),
        Task::Deploy(options) => deploy::run(&options),
        Task::Install => {
            install::install_packages(&[install::DEMO_PACKAGES, install::TEST_PACKAGES, cross::PACKAGES].concat())
        }
        Task::Deny => deny::run(),
        Task::CheckLayers => check_layers::run(),
        Task::GenerateProtocol => sdk::generate_protocol(),
        Task::Sdk => sdk::run(),
        Task::Eval(options) => eval::run(options),
        Task::Demo => demo::run(),
        Task::Test(options) => test::run(&options),
        Task::Bench(options) => bench::run(&options),
    }
}
