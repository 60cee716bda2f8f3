//! Runs the manifests in a one-node cluster, which has network, mount and process namespaces of its own.

use std::path::Path;

use anyhow::Result;

use super::container::{BASE_IMAGE, IMAGE, PAGE, create_podman_command};
use crate::command::{create_command, run_command};
use crate::install::install_packages;

const CONDA_PACKAGES: [&str; 4] = ["kubernetes-server=1.34", "kubernetes-node=1.34", "kubernetes-client=1.34", "etcd"];
/// The image that holds a pod's namespaces.
const SANDBOX_IMAGE: &str = "localhost/deskhand-sandbox";

pub fn test_cluster(output_directory: &Path) -> Result<()> {
    install_packages(&["containerd", "containernetworking-plugins", "curl", "iproute2", "openssl"])?;
    let prefix = output_directory.join("kubernetes");
    if !prefix.join("bin/kubelet").exists() {
        let create = ["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"];
        run_command(create_command("micromamba").args(create).arg(&prefix).args(CONDA_PACKAGES))?;
    }
    let directory = tempfile::tempdir_in(output_directory)?;
    let recipe = format!("FROM {BASE_IMAGE}\nUSER 65535\nENTRYPOINT [\"sleep\", \"infinity\"]\n");
    std::fs::write(directory.path().join("Containerfile"), recipe)?;
    run_command(create_podman_command(&format!("build --pull=never --tag {SANDBOX_IMAGE}")).arg(directory.path()))?;
    let save = format!("save --multi-image-archive {IMAGE} {SANDBOX_IMAGE} --output");
    run_command(create_podman_command(&save).arg(directory.path().join("images.tar")))?;

    let mut script = create_command("unshare");
    script.args("--net --mount --pid --fork --mount-proc --kill-child bash xtask/src/deploy/cluster.sh".split(' '));
    run_command(script.args([&prefix.join("bin"), directory.path()]).args([SANDBOX_IMAGE, PAGE]))
}
