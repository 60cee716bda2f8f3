//! The byte layouts of clipboard formats.

use std::path::PathBuf;

use deskhand_core::{ErrorCode, Result, ResultExt};
use image::ImageFormat;
use image::codecs::bmp::BmpEncoder;

use super::text::{from_wide, to_wide};

const DROPFILES_HEADER_SIZE: u32 = 20;
const BMP_FILE_HEADER_SIZE: u32 = 14;

pub fn encode_text(text: &str) -> Vec<u8> {
    to_wide(text).into_iter().flat_map(u16::to_le_bytes).collect()
}

fn to_utf16_units(bytes: &[u8]) -> Vec<u16> {
    bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect()
}

pub fn decode_text(bytes: &[u8]) -> String {
    from_wide(&to_utf16_units(bytes))
}

fn read_u32(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// A `DROPFILES` header, then each NUL-terminated path, then an empty string.
pub fn encode_files(files: &[PathBuf]) -> Vec<u8> {
    let header = [DROPFILES_HEADER_SIZE, 0, 0, 0, 1].into_iter().flat_map(u32::to_le_bytes);
    header.chain(files.iter().flat_map(|file| encode_text(&file.to_string_lossy()))).chain([0, 0]).collect()
}

/// `None` for a malformed list, or one in an ANSI code page.
pub fn decode_files(bytes: &[u8]) -> Option<Vec<PathBuf>> {
    let names = to_utf16_units(bytes.get(read_u32(bytes, 0)? as usize..)?);
    let names = names.split(|&unit| unit == 0).take_while(|name| !name.is_empty());
    (read_u32(bytes, 16)? != 0).then(|| names.map(|name| from_wide(name).into()).collect())
}

/// Prepends a BMP file header to `CF_DIB` data.
pub fn convert_dib_to_bmp(dib: &[u8]) -> Option<Vec<u8>> {
    const BIT_FIELDS: u32 = 3;
    let (header, bit_depth) = (read_u32(dib, 0)?, read_u32(dib, 12)? >> 16);
    let mask_size = if header == 40 && read_u32(dib, 16)? == BIT_FIELDS { 12 } else { 0 };
    let color_count = match read_u32(dib, 32)? {
        0 if (1..=8).contains(&bit_depth) => 1 << bit_depth,
        count => count,
    };
    let pixel_offset =
        header.checked_add(BMP_FILE_HEADER_SIZE + mask_size)?.checked_add(color_count.checked_mul(4)?)?;
    let length = u32::try_from(dib.len()).ok()?.checked_add(BMP_FILE_HEADER_SIZE)?;
    Some([b"BM", &length.to_le_bytes()[..], &[0; 4], &pixel_offset.to_le_bytes(), dib].concat())
}

/// `CF_DIB` data with 24 bits per pixel, which every app that pastes images accepts.
pub fn convert_png_to_dib(png: &[u8]) -> Result<Vec<u8>> {
    let mut bmp = Vec::new();
    image::load_from_memory_with_format(png, ImageFormat::Png)
        .and_then(|image| image.into_rgb8().write_with_encoder(BmpEncoder::new(&mut bmp)))
        .or_code(ErrorCode::InvalidArgs, "cannot convert the PNG to a bitmap")?;
    Ok(bmp.split_off(BMP_FILE_HEADER_SIZE as usize))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn bmp_pixel_offset_skips_bit_field_masks() {
        let dib: Vec<u8> =
            [40, 1, 1, 32 << 16 | 1, 3, 0, 0, 0, 0, 0, 0, 0, 0, 7].into_iter().flat_map(u32::to_le_bytes).collect();
        let file = convert_dib_to_bmp(&dib).unwrap();
        assert_eq!(read_u32(&file, read_u32(&file, 10).unwrap() as usize), Some(7));
    }

    #[test]
    fn dib_has_an_info_header_and_the_pixels_of_the_png() {
        let image = image::RgbImage::from_fn(3, 2, |x, y| image::Rgb([x as u8, y as u8, 200]));
        let mut png = std::io::Cursor::new(Vec::new());
        image.write_to(&mut png, ImageFormat::Png).unwrap();
        let dib = convert_png_to_dib(png.get_ref()).unwrap();
        assert_eq!((read_u32(&dib, 0), read_u32(&dib, 12)), (Some(40), Some(24 << 16 | 1)));
        assert_eq!(image::load_from_memory(&convert_dib_to_bmp(&dib).unwrap()).unwrap().into_rgb8(), image);
        assert_eq!(convert_png_to_dib(b"not a PNG").unwrap_err().code, ErrorCode::InvalidArgs);
    }

    proptest! {
        #![proptest_config(crate::portable::create_proptest_config())]
        #[test]
        fn file_list_round_trips(names in prop::collection::vec(r"C:\\[a你😀 ]{1,8}", 0..4)) {
            let files: Vec<PathBuf> = names.into_iter().map(PathBuf::from).collect();
            prop_assert_eq!(decode_files(&encode_files(&files)), Some(files));
        }

        #[test]
        fn decoding_malformed_data_is_bounded(bytes in prop::collection::vec(any::<u8>(), 0..80)) {
            prop_assert!(decode_files(&bytes).is_none_or(|files| files.len() <= bytes.len()));
            prop_assert!(convert_dib_to_bmp(&bytes).is_none_or(|file| file.len() == bytes.len() + 14));
        }
    }
}
