//! Installed apps, and starting them through Launch Services.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use deskhand_backend::is_host_variable;
use deskhand_core::*;

use crate::backend_context::{BackendContext, is_bundle, list_enclosing_bundles};

/// Vendors put their apps in a directory of their own, and Apple puts some in Utilities.
const MAX_DIRECTORY_DEPTH: u32 = 3;

/// Names in these localizations are matched whatever the user's languages are.
const DEFAULT_LOCALIZATIONS: [&str; 7] = ["en", "English", "zh_CN", "zh-Hans", "zh_TW", "zh_HK", "zh-Hant"];
const NAME_KEYS: [&str; 2] = ["CFBundleDisplayName", "CFBundleName"];

pub struct MacLauncher(pub BackendContext);

fn collect_bundles(path: PathBuf, depth: u32, bundle_paths: &mut Vec<PathBuf>, deadline: &Deadline) -> Result<()> {
    deadline.check()?;
    if is_bundle(&path) {
        bundle_paths.push(path);
    } else if depth > 0 {
        for entry in path.read_dir().into_iter().flatten().flatten() {
            collect_bundles(entry.path(), depth - 1, bundle_paths, deadline)?;
        }
    }
    Ok(())
}

impl MacLauncher {
    /// The app inherits the environment of `open` too, so the host's variables are removed for every program.
    fn create_command(&self, program: &str, args: &[String]) -> Command {
        let environment = self.0.os.list_environment().into_iter();
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(environment.filter(|(name, value)| !is_host_variable(name, value)));
        command
    }

    /// The localizations to read. For the language `pt-BR` they include `pt-BR`, `pt_BR` and `pt`.
    fn list_localizations(&self) -> BTreeSet<String> {
        let mut localizations = BTreeSet::from(DEFAULT_LOCALIZATIONS.map(String::from));
        for tag in self.0.os.list_preferred_languages() {
            let prefixes = tag.match_indices('-').map(|(index, _)| &tag[..index]).chain([tag.as_str()]);
            localizations.extend(prefixes.flat_map(|prefix| [prefix.to_owned(), prefix.replace('-', "_")]));
        }
        localizations
    }

    /// The system returns other bundles' names in English to a process that has no localizations of its own, so the
    /// files are read directly. Apple's apps have one table, and other apps a directory for each localization.
    fn read_localized_names(&self, bundle: &Path, localizations: &BTreeSet<String>) -> Vec<String> {
        let (os, resources) = (&self.0.os, bundle.join("Contents/Resources"));
        let table_keys: Vec<_> = localizations.iter().flat_map(|name| NAME_KEYS.map(|key| vec![name, key])).collect();
        let mut names = os.read_plist_strings(&resources.join("InfoPlist.loctable"), &table_keys);
        for localization in localizations {
            let path = resources.join(format!("{localization}.lproj/InfoPlist.strings"));
            names.extend(os.read_plist_strings(&path, &NAME_KEYS.map(|key| vec![key])));
        }
        names
    }

    /// `app` is `-a` with a name or path, or `-b` with a bundle id.
    fn open_app(&self, app: &[&str], request: &LaunchRequest, deadline: &Deadline) -> Result<()> {
        let mut args: Vec<String> = app.iter().map(|&arg| arg.into()).collect();
        args.extend(request.background.then(|| "-g".into()));
        // A running instance would not receive the arguments, so `-n` starts a new one.
        args.extend((!request.args.is_empty()).then(|| "-n".into()));
        if let Some(target) = &request.open {
            if target.starts_with('-') {
                return Err(ErrorCode::InvalidArgs.error("open must be an absolute path or a URL"));
            }
            args.push(target.clone());
        }
        if !request.args.is_empty() {
            args.push("--args".into());
            args.extend(request.args.iter().cloned());
        }
        self.0.os.run_open_tool(&mut self.create_command("/usr/bin/open", &args), deadline)
    }

    fn launch_command(&self, command: &str, request: &LaunchRequest, deadline: &Deadline) -> Result<Option<u32>> {
        if is_bundle(Path::new(command)) {
            return self.open_app(&["-a", command], request, deadline).map(|()| None);
        }
        let args: Vec<String> = request.args.iter().chain(&request.open).cloned().collect();
        match self.0.os.spawn_process(&mut self.create_command(command, &args)) {
            Err(error) if error.kind() == ErrorKind::NotFound && !command.contains('/') => {
                let is_bundle_id = command.matches('.').count() >= 2 && !command.contains(' ');
                self.open_app(&[if is_bundle_id { "-b" } else { "-a" }, command], request, deadline).map(|()| None)
            }
            result => {
                result.map(Some).or_code(ErrorCode::AppNotFound, format!("cannot start {}", text::quote(command)))
            }
        }
    }
}

impl AppLauncher for MacLauncher {
    /// Without `args`, Launch Services reuses a running instance and delivers `open` as an event, unlike a command line.
    /// It alone can keep an app in the background.
    fn resolve_command_line(&self, request: &LaunchRequest) -> Option<(PathBuf, Vec<String>)> {
        let os = &self.0.os;
        let program = match &request.program {
            LaunchTarget::Installed(app) => app.executable.clone()?,
            LaunchTarget::Command(command) if is_bundle(command.as_ref()) => {
                os.read_bundle(command.as_ref())?.executable?
            }
            LaunchTarget::Command(command) => Some(PathBuf::from(command)).filter(|path| path.is_absolute())?,
            LaunchTarget::DefaultHandler => return None,
        };
        let is_running = || {
            let pids = BTreeSet::from_iter(os.list_windows().iter().map(|window| window.pid));
            pids.into_iter().any(|pid| os.get_process(pid).and_then(|it| it.executable).as_ref() == Some(&program))
        };
        let is_new_instance = !request.args.is_empty() || (request.open.is_none() && !is_running());
        (is_new_instance && !request.background)
            .then(|| (program, request.args.iter().chain(&request.open).cloned().collect()))
    }

    fn list_installed_apps(&self, deadline: &Deadline) -> Result<Vec<InstalledApp>> {
        let mut paths = Vec::new();
        for location in self.0.os.list_app_locations() {
            collect_bundles(location, MAX_DIRECTORY_DEPTH, &mut paths, deadline)?;
        }
        let (mut apps, localizations) = (Vec::new(), self.list_localizations());
        for path in paths {
            deadline.check()?;
            if let Some(mut app) = self.0.os.read_bundle(&path) {
                app.aliases.extend(path.file_stem().map(|stem| stem.to_string_lossy().into_owned()));
                app.aliases.extend(self.read_localized_names(&path, &localizations));
                app.aliases.retain(|alias| *alias != app.name);
                app.aliases.sort();
                app.aliases.dedup();
                apps.push(app);
            }
        }
        apps.sort_by(|a, b| a.id.cmp(&b.id));
        apps.dedup_by(|a, b| a.id == b.id);
        Ok(apps)
    }

    /// A name without a path can be any app that Launch Services knows, in any directory.
    fn is_command_missing(&self, command: &str) -> bool {
        command.starts_with('/') && matches!(Path::new(command).try_exists(), Ok(false))
    }

    fn launch(&self, request: &LaunchRequest, deadline: &Deadline) -> Result<Option<u32>> {
        match &request.program {
            // Launch by path if it is known: another copy with the same bundle id is not the app that the policy
            // evaluated.
            LaunchTarget::Installed(app) => {
                match app.executable.as_deref().and_then(|path| list_enclosing_bundles(path).last()) {
                    Some(bundle) => self.open_app(&["-a", &bundle.to_string_lossy()], request, deadline)?,
                    None => self.open_app(&["-b", &app.id], request, deadline)?,
                }
            }
            LaunchTarget::Command(command) => return self.launch_command(command, request, deadline),
            LaunchTarget::DefaultHandler => self.open_app(&[], request, deadline)?,
        }
        Ok(None)
    }

    fn find_launch_failure(&self, pid: u32) -> Option<LaunchFailure> {
        self.0.os.find_launch_failure(pid)
    }
}
