//! Thunderbird, Thunar, GIMP and DB Browser for SQLite.

use anyhow::{Context, ensure};
use image::{Rgb, RgbImage, imageops};

use super::{include_fixture, parse_rows};
use crate::eval::Task;
use crate::eval::tasks::database::open_database;
use crate::eval::tasks::{compare_lists, run_sql};
use crate::{json, real_apps};

const MAIL_DIRECTORY: &str = "thunderbird/Mail/localhost";
/// The bit of `X-Mozilla-Status` that marks a deleted message.
const EXPUNGED_FLAG: u16 = 8;

fn build_inbox() -> String {
    let format_message = |(index, fields): (usize, Vec<String>)| {
        let (sender, subject, body) = (&fields[0], &fields[1], fields[2..].join("\n\n"));
        format!(
            "From - Mon Jan 04 09:00:00 2027\nX-Mozilla-Status: 0001\nFrom: {sender}\nTo: user@example.test\n\
             Subject: {subject}\nDate: {} Jan 2027 {:02}:{:02}:00 +0000\nMessage-ID: <{index}@example.test>\n\n{body}\n\n",
            4 + index / 9,
            8 + index % 9,
            index * 23 % 60,
        )
    };
    parse_rows(include_fixture!("mail.tsv")).into_iter().enumerate().map(format_message).collect()
}

/// The messages of `mbox` that are not deleted, with each run of white space as one space.
fn list_messages(mbox: &str) -> Vec<String> {
    let is_deleted = |message: &str| {
        let status = message.split_once("X-Mozilla-Status: ").and_then(|(_, rest)| rest.get(..4));
        status.and_then(|status| u16::from_str_radix(status, 16).ok()).is_some_and(|flags| flags & EXPUNGED_FLAG != 0)
    };
    let messages = mbox.split("\nFrom ").filter(|message| !message.trim().is_empty() && !is_deleted(message));
    messages.map(|message| Vec::from_iter(message.split_whitespace()).join(" ")).collect()
}

pub const MAIL_TASK: Task = Task {
    id: "mail-forward-quote",
    instruction: "Three caterers have written to me about lunch at the spring workshop. Work out whose offer is now \
                  the cheapest in total, and forward that message to whoever asked me for it, with the line \"This is \
                  the best price.\" at the top. Leave it in my drafts; I will send it myself.",
    is_held_out: true,
    prepare: |workspace| {
        workspace.open_app(&mut real_apps::create_inbox_command(&workspace.env, &build_inbox()), "Inbox")
    },
    check: |workspace| {
        let read_messages =
            |name| workspace.read_file(&format!("{MAIL_DIRECTORY}/{name}")).map(|it| list_messages(&it));
        let drafts = read_messages("Drafts")?;
        // An earlier one is an automatic save.
        let draft = drafts.last().context("there is no draft")?;
        let recipients = draft.split_once(" To: ").and_then(|(_, rest)| rest.split_once(": ")).unwrap_or_default().0;
        let is_addressed = recipients.contains("budget.office@example.test") && recipients.matches('@').count() == 1;
        ensure!(is_addressed, "the draft is addressed to {recipients:?}");
        for expected in ["Fwd: Lunch for your spring workshop", "This is the best price.", "1,215.00"] {
            ensure!(draft.contains(expected), "the draft does not contain {expected:?}");
        }
        ensure!(read_messages("Inbox")?.len() == list_messages(&build_inbox()).len(), "the inbox has lost a message");
        Ok(())
    },
    solve: |workspace| {
        workspace.wait_for_element("Inbox", "Fire drill on Wednesday");
        workspace.run_steps(
            "Inbox",
            json!([{"action": "click", "name": "Fire drill on Wednesday", "index": 0, "delivery": "foreground"}]),
        );
        workspace.press_keys("Inbox", "End Up*12");
        workspace.wait_for_element("Inbox", "1,215.00");
        workspace.press_keys("Inbox", "ctrl+l");
        workspace.wait_for_element("Write", "1,215.00");
        let steps = json!([
            {"action": "set_value", "role": "textbox", "name": "To", "value": "budget.office@example.test"},
            {"action": "focus", "role": "textbox", "name": "Subject"},
        ]);
        workspace.run_steps("Write", steps);
        workspace.press_keys("Write", "Tab");
        workspace.type_text("Write", "This is the best price.");
        workspace.press_keys("Write", "ctrl+s");
    },
};

const DOWNLOAD_DIRECTORY: &str = "Downloads";
const INVOICE_DIRECTORY: &str = "2026年发票";
const DOWNLOAD_NAMES: &str = include_fixture!("files.txt");

pub const FILES_TASK: Task = Task {
    id: "files-collect-invoices",
    instruction: "帮我整理一下 Downloads：在里面新建一个“2026年发票”文件夹，把 2026 年的发票都移进去，\
                  再把没下载完的残留文件删掉。别的文件不要动。",
    is_held_out: true,
    prepare: |workspace| {
        for name in DOWNLOAD_NAMES.lines() {
            workspace.env.write_file(&format!("{DOWNLOAD_DIRECTORY}/{name}"), name);
        }
        workspace.open_app(workspace.env.create_command("thunar").arg(DOWNLOAD_DIRECTORY), DOWNLOAD_DIRECTORY);
    },
    check: |workspace| {
        let (invoices, others): (Vec<_>, Vec<_>) =
            DOWNLOAD_NAMES.lines().filter(|name| !name.ends_with(".part")).partition(|name| name.contains("发票_2026"));
        let invoice_directory = format!("{DOWNLOAD_DIRECTORY}/{INVOICE_DIRECTORY}");
        workspace.check_entries(&invoice_directory, &invoices)?;
        workspace.check_entries(DOWNLOAD_DIRECTORY, &[others, vec![INVOICE_DIRECTORY]].concat())
    },
    solve: |workspace| {
        workspace.press_keys(DOWNLOAD_DIRECTORY, "ctrl+s");
        workspace.type_text("Select by Pattern", "*.part\n");
        workspace.press_keys(DOWNLOAD_DIRECTORY, "shift+Delete");
        workspace.press_keys("Attention", "alt+d");
        for (keys, title, text) in
            [("ctrl+shift+n", "Create", INVOICE_DIRECTORY), ("ctrl+s", "Select by Pattern", "*发票_2026*")]
        {
            workspace.press_keys(DOWNLOAD_DIRECTORY, keys);
            workspace.run_steps(title, json!([{"action": "set_value", "role": "textbox", "value": text}]));
            workspace.press_keys(title, "Return");
        }
        workspace.press_keys(DOWNLOAD_DIRECTORY, "ctrl+x Home Return");
        workspace.press_keys(INVOICE_DIRECTORY, "ctrl+v");
    },
};

const PHOTO_FILE: &str = "lighthouse.png";
/// The mean difference of a channel from the expected gray. It admits every method of desaturation and scaling.
const MAX_MEAN_DIFFERENCE: f64 = 16.0;

/// An upright view of a lighthouse on a hill by the sea, under a low sun.
fn draw_photo() -> RgbImage {
    RgbImage::from_fn(1200, 900, |x, y| {
        let (x, y) = (f64::from(x), f64::from(y));
        let is_tower = (250.0..620.0).contains(&y) && (x - 300.0).abs() < 15.0 + y / 20.0;
        let color = match () {
            () if y > 560.0 + (x - 280.0).powi(2) / 700.0 + 8.0 * (x / 23.0).sin() => [25.0, 55.0 - y / 50.0, 25.0],
            () if is_tower && y % 120.0 < 60.0 => [170.0, 50.0, 45.0],
            () if is_tower => [245.0, 245.0, 240.0],
            () if y > 600.0 => [90.0, 125.0 + 12.0 * (y / 4.0 + (x / 40.0).sin()).sin(), 150.0],
            () if (x - 900.0).hypot(y - 420.0) < 70.0 => [255.0, 250.0, 215.0],
            () => [150.0 + y / 6.0, 185.0 + y / 20.0, 235.0 - y / 12.0],
        };
        Rgb(color.map(|channel| channel as u8))
    })
}

pub const GIMP_TASK: Task = Task {
    id: "gimp-export-photo",
    instruction: "The photo that is open in GIMP lies on its side, with the sky on the left. I need it upright, in \
                  shades of gray and 800 pixels wide for our newsletter. Export it as newsletter.jpg next to the \
                  original, and leave the original file as it is.",
    is_held_out: true,
    prepare: |workspace| {
        let path = workspace.env.get_path(PHOTO_FILE);
        imageops::rotate270(&draw_photo()).save(&path).unwrap();
        workspace.open_app(real_apps::create_gimp_command(&workspace.env).arg(path), "lighthouse");
    },
    check: |workspace| {
        let (exported, photo) = (image::open(workspace.env.get_path("newsletter.jpg"))?.into_rgb8(), draw_photo());
        ensure!(exported.dimensions() == (800, 600), "the size is {:?}, expected 800x600", exported.dimensions());
        let mut total_difference = 0.0;
        for (x, y, &Rgb([red, green, blue])) in exported.enumerate_pixels() {
            ensure!(red.abs_diff(green).max(green.abs_diff(blue)) <= 4, "the pixel at {x},{y} is not gray");
            let expected = image::Pixel::to_luma(photo.get_pixel(x * 3 / 2, y * 3 / 2))[0];
            total_difference += f64::from(green.abs_diff(expected));
        }
        let difference = total_difference / (800.0 * 600.0);
        ensure!(difference <= MAX_MEAN_DIFFERENCE, "the pixels differ from the upright photo by {difference:.0}");
        let original = image::open(workspace.env.get_path(PHOTO_FILE))?.into_rgb8();
        ensure!(original == imageops::rotate270(&photo), "{PHOTO_FILE} has changed");
        Ok(())
    },
    solve: |workspace| {
        workspace.press_keys("lighthouse", "alt+i t c");
        workspace.press_keys("1200x900", "alt+i m g");
        workspace.press_keys("Grayscale", "alt+i s");
        workspace.press_keys("Scale Image", "alt+w ctrl+a 8 0 0 Tab alt+s");
        workspace.press_keys("800x600", "ctrl+shift+e");
        workspace.press_keys("Export Image", "ctrl+a");
        workspace.type_text("Export Image", "newsletter.jpg\n");
        workspace.press_keys("as JPEG", "Return");
    },
};

const DATABASE_FILE: &str = "wholesale.db";
const MERGE_STATEMENTS: [&str; 2] =
    ["UPDATE orders SET customer_id = 23 WHERE customer_id = 78;", "DELETE FROM customers WHERE id = 78;"];

fn list_setup_statements() -> Vec<&'static str> {
    include_fixture!("database.sql").split_terminator(";\n").collect()
}

pub const DATABASE_TASK: Task = Task {
    id: "database-merge-customers",
    instruction: "The Juniper cafe in York has ended up in the open database twice, under slightly different names. \
                  Keep the older customer record, move the orders of the newer one over to it, delete the newer one, \
                  and save the changes.",
    is_held_out: true,
    prepare: |workspace| open_database(workspace, DATABASE_FILE, &list_setup_statements()),
    check: |workspace| {
        for query in ["SELECT * FROM customers ORDER BY id", "SELECT * FROM orders ORDER BY id"] {
            let statements = [list_setup_statements(), MERGE_STATEMENTS.into(), vec![query]].concat();
            compare_lists(
                &run_sql(workspace, DATABASE_FILE, &[query])?,
                &run_sql(workspace, ":memory:", &statements)?,
            )?;
        }
        Ok(())
    },
    solve: |workspace| {
        workspace.press_keys(DATABASE_FILE, "alt+4 ctrl+t");
        workspace.type_text(DATABASE_FILE, &MERGE_STATEMENTS.join(" "));
        workspace.press_keys(DATABASE_FILE, "F5");
        workspace.wait_for_element(DATABASE_FILE, "Execution finished");
        workspace.press_keys(DATABASE_FILE, "ctrl+s");
    },
};
