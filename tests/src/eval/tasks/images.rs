//! The Eye of GNOME image viewer.

use anyhow::{Result, ensure};
use image::{Rgb, RgbImage};

use crate::eval::{Task, Workspace};
use crate::json;

const FILE: &str = "scan.png";

fn create_image() -> RgbImage {
    RgbImage::from_fn(240, 160, |x, y| Rgb([x as u8, y as u8, 90]))
}

fn open_image(workspace: &mut Workspace) {
    create_image().save(workspace.env.get_path(FILE)).unwrap();
    workspace.open_app(workspace.env.create_command("eog").arg(FILE), FILE);
}

fn check_image(workspace: &Workspace, file_name: &str, expected: &RgbImage) -> Result<()> {
    ensure!(image::open(workspace.env.get_path(file_name))?.into_rgb8() == *expected, "{file_name} has other pixels");
    Ok(())
}

pub const TASKS: &[Task] = &[Task {
    id: "image-convert",
    instruction: "把打开的图片在同一个目录里另存为 BMP 格式的 scan.bmp。",
    is_held_out: false,
    prepare: open_image,
    check: |workspace| check_image(workspace, "scan.bmp", &create_image()),
    solve: |workspace| {
        workspace.press_keys(FILE, "ctrl+shift+s");
        let path = workspace.env.get_path("scan.bmp");
        let set_name = json!({"action": "set_value", "role": "textbox", "name": "Name", "value": path});
        workspace.run_steps("Save", json!([set_name, {"action": "click", "role": "button", "name": "Save"}]));
    },
}];
