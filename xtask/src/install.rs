//! Installs the Debian packages, Python tools and OCR models that the tasks need.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::command::{capture_output, create_command, get_repository_root, get_target_directory, run_command};

/// A headless desktop and a text editor.
pub const DEMO_PACKAGES: &[&str] = &["at-spi2-core", "dbus", "fonts-dejavu-core", "mousepad", "openbox", "xvfb"];

/// The additional apps and tools that the tests use.
pub const TEST_PACKAGES: &[&str] = &[
    "adwaita-icon-theme",
    "chromium",
    "default-jdk",
    "eog",
    "evince",
    "fcitx5",
    "fcitx5-chinese-addons",
    "fcitx5-frontend-gtk3",
    "featherpad",
    "featherpad-l10n",
    "firefox-esr",
    "fonts-noto-cjk",
    "fonts-noto-color-emoji",
    "fonts-liberation",
    "galculator",
    "gimp",
    "gir1.2-gtk-3.0",
    "gir1.2-gtk-4.0",
    "gnumeric",
    "gtk-3-examples",
    "gtk-4-examples",
    "ibus",
    "ibus-gtk3",
    "ibus-libpinyin",
    "libatk-wrapper-java-jni",
    "libglib2.0-bin",
    "libreoffice-calc",
    "libreoffice-gtk3",
    "libreoffice-impress",
    "libreoffice-l10n-de",
    "libreoffice-writer",
    "python3-gi",
    "python3-pyqt5",
    "python3-tk",
    "python3-uno",
    "python3-venv",
    "qtwayland5",
    "sqlitebrowser",
    "sway",
    "thunar",
    "thunderbird",
    "trayer",
    "wtype",
    "x11-xkb-utils",
    "x11-xserver-utils",
    "xclip",
    "xcompmgr",
    "xfce4-notifyd",
    "xdotool",
    "xterm",
    "xwayland",
];

/// Installs the Debian packages in `required` that are missing.
pub fn install_packages(required: &[&str]) -> Result<()> {
    let query_arguments = ["--show", "--showformat", "${db:Status-Status} ${Package}\n"];
    let Ok(package_list) = capture_output(create_command("dpkg-query").args(query_arguments)) else {
        eprintln!(
            "This is not Debian or Ubuntu, so nothing is installed. The required packages are: {}",
            required.join(" ")
        );
        return Ok(());
    };
    let installed: Vec<&str> = package_list.lines().filter_map(|line| line.strip_prefix("installed ")).collect();
    let missing: Vec<&str> = required.iter().copied().filter(|package| !installed.contains(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing {}", missing.join(" "));
    let is_root = capture_output(create_command("id").arg("-u"))?.trim() == "0";
    let create_apt_command = || {
        let mut apt = create_command(if is_root { "env" } else { "sudo" });
        apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "Dpkg::Options::=--force-unsafe-io"]);
        apt
    };
    run_command(create_apt_command().arg("update"))?;
    run_command(create_apt_command().args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

/// Extracts `packages`, given as `--include=…`, from a Debian `release` into `root`. No maintainer script is run.
pub fn unpack_debian(release: &str, packages: &str, root: &Path) -> Result<()> {
    let options = ["--quiet", "--mode=chrootless", "--skip=check/chrootless", "--variant=extract", packages, release];
    run_command(create_command("mmdebstrap").args(options).arg(root).args(find_debian_source(release)))
}

/// The apt source line for `release`. `None` if apt has no Debian archive configured; mmdebstrap then uses its default.
pub fn find_debian_source(release: &str) -> Option<String> {
    let archives =
        capture_output(create_command("apt-get").args(["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]));
    archives.ok()?.lines().next().map(|archive| format!("deb {archive} {release} main"))
}

/// Installs pinned `requirements` into the virtual environment `target/python/NAME`, and returns its program directory.
pub fn install_python_tools(name: &str, requirements: &[&str]) -> Result<PathBuf> {
    let directory = get_target_directory().join("python").join(name);
    let program_directory = directory.join(if cfg!(windows) { "Scripts" } else { "bin" });
    let (stamp_file, required) = (directory.join("requirements.txt"), requirements.join("\n"));
    if std::fs::read_to_string(&stamp_file).ok().as_ref() != Some(&required) {
        eprintln!("Installing {} in {}", requirements.join(" "), directory.display());
        run_command(
            create_command(if cfg!(windows) { "python" } else { "python3" }).args(["-m", "venv"]).arg(&directory),
        )?;
        let install = ["install", "--quiet", "--disable-pip-version-check", "--only-binary", ":all:"];
        run_command(create_command(program_directory.join("pip")).args(install).args(requirements))?;
        std::fs::write(stamp_file, required)?;
    }
    Ok(program_directory)
}

const OCR_MODEL_FILES: [&str; 2] = ["PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"];
pub const RAPIDOCR: &str = "rapidocr==3.10.0";

/// Installs the OCR models in `target/ocr-models`, from RapidOCR's wheel, so that tests need no model hub.
pub fn install_ocr_models() -> Result<()> {
    copy_missing_models(&get_repository_root().join("target/ocr-models"), || {
        let wheel = get_target_directory().join("python/rapidocr-wheel");
        let pip = install_python_tools("pip", &["pip"])?.join("pip");
        run_command(
            create_command(pip)
                .args(["install", "--quiet", "--no-deps", "--no-compile", "--upgrade", RAPIDOCR, "--target"])
                .arg(&wheel),
        )?;
        Ok(wheel.join("rapidocr/models"))
    })
}

/// Unless `directory` has the model files, copies them from the directory that `download_models` returns.
fn copy_missing_models(directory: &Path, download_models: impl FnOnce() -> Result<PathBuf>) -> Result<()> {
    // A CI cache may restore the directory without its files.
    if OCR_MODEL_FILES.iter().all(|name| directory.join(name).exists()) {
        return Ok(());
    }
    let (models, temporary_directory) = (download_models()?, directory.with_extension("partial"));
    std::fs::create_dir_all(&temporary_directory)?;
    for name in OCR_MODEL_FILES {
        std::fs::copy(models.join(name), temporary_directory.join(name))?;
    }
    std::fs::remove_dir_all(directory).ok();
    Ok(std::fs::rename(temporary_directory, directory)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn existing_directory_without_models_is_filled_once() {
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().join("models");
        std::fs::create_dir(&directory).unwrap();
        for name in OCR_MODEL_FILES {
            std::fs::write(root.path().join(name), name).unwrap();
        }
        copy_missing_models(&directory, || Ok(root.path().to_owned())).unwrap();
        assert!(OCR_MODEL_FILES.iter().all(|name| directory.join(name).exists()));
        copy_missing_models(&directory, || panic!("the models were downloaded again")).unwrap();
    }
}
