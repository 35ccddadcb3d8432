//! Strings on their way to and from C.

use crate::{Error, Result, Status};
use std::ffi::{CStr, CString, OsStr};
use std::os::{raw::c_char, unix::ffi::OsStrExt};
use std::{path::Path, ptr};

pub fn c_string(text: impl AsRef<OsStr>) -> Result<CString> {
    CString::new(text.as_ref().as_bytes()).map_err(|_| {
        let cause = "a name, path or token contains a NUL byte";
        Error::new(Status::USAGE, cause, "remove it")
    })
}

/// # Safety
///
/// `text` must be a C string that lives for `'a`.
pub unsafe fn borrow<'a>(text: *const c_char) -> &'a str {
    // SAFETY: the caller's promise. libsidecar's names are all UTF-8.
    unsafe { CStr::from_ptr(text) }.to_str().unwrap_or_default()
}

/// # Safety
///
/// `path` must be NULL, or a C string that lives for `'a`.
pub unsafe fn borrow_path<'a>(path: *const c_char) -> Option<&'a Path> {
    // SAFETY: the caller's promise.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?;
    Some(Path::new(OsStr::from_bytes(path.to_bytes())))
}

/// Owns the C strings of one call. Each pointer is valid until this is dropped.
#[derive(Default)]
pub struct Strings {
    strings: Vec<Vec<u8>>,
    lists: Vec<Vec<*const c_char>>,
}

impl Strings {
    pub fn add(&mut self, text: impl AsRef<OsStr>) -> Result<*const c_char> {
        let bytes = c_string(text)?.into_bytes_with_nul();
        let pointer = bytes.as_ptr().cast();
        self.strings.push(bytes);
        Ok(pointer)
    }

    pub fn add_optional(&mut self, text: &Option<impl AsRef<OsStr>>) -> Result<*const c_char> {
        text.as_ref().map_or(Ok(ptr::null()), |text| self.add(text))
    }

    /// A package's folder; or NULL for [`IN_STORE`](crate::IN_STORE).
    pub fn add_directory(&mut self, directory: &Path) -> Result<*const c_char> {
        self.add_optional(&Some(directory).filter(|path| !path.as_os_str().is_empty()))
    }

    /// A list that ends with NULL; or NULL if there are no `texts`.
    pub fn add_list(&mut self, texts: &[impl AsRef<OsStr>]) -> Result<*const *const c_char> {
        if texts.is_empty() {
            return Ok(ptr::null());
        }
        let pointers = texts.iter().map(|text| self.add(text));
        let list: Vec<_> = pointers.chain([Ok(ptr::null())]).collect::<Result<_>>()?;
        let pointer = list.as_ptr();
        self.lists.push(list);
        Ok(pointer)
    }
}
