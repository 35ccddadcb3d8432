//! Why a call failed.

use crate::{strings, sys};
use std::{fmt, os::raw::c_int};

/// The result of a call that can be refused.
pub type Result<T> = std::result::Result<T, Error>;

/// The kind of a refusal. It is displayed as its name, such as `integrity-failed`.
///
/// The manual's page on statuses gives the cause and the fix of each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Status(c_int);

#[allow(missing_docs)]
impl Status {
    pub const REGISTRY_INVALID: Self = Self(101);
    pub const PACKAGE_MISSING: Self = Self(102);
    pub const PACKAGE_INCOMPLETE: Self = Self(103);
    pub const INTEGRITY_FAILED: Self = Self(104);
    pub const RELEASE_MISMATCH: Self = Self(105);
    pub const CONTRACT_VIOLATED: Self = Self(106);
    pub const UNQUALIFIED: Self = Self(107);
    pub const SIGNATURE_INVALID: Self = Self(108);
    pub const LOAD_FAILED: Self = Self(109);
    pub const ABI_MISMATCH: Self = Self(110);
    pub const SYMBOL_MISSING: Self = Self(111);
    pub const SMOKE_FAILED: Self = Self(112);
    pub const SMOKE_CRASHED: Self = Self(113);
    pub const SMOKE_TIMEOUT: Self = Self(114);
    pub const USAGE: Self = Self(201);
    pub const IO_ERROR: Self = Self(202);
    pub const UNREADABLE_INPUT: Self = Self(203);
    pub const LIMIT_EXCEEDED: Self = Self(204);
    pub const OUT_OF_MEMORY: Self = Self(205);
    pub const COMPRESSOR_MISMATCH: Self = Self(206);
    pub const PROBE_UNAVAILABLE: Self = Self(207);
    pub const DOWNLOAD_FAILED: Self = Self(208);
    pub const UNSUPPORTED_PLATFORM: Self = Self(301);
    pub const NO_DRIVER: Self = Self(302);
    pub const DRIVER_TOO_OLD: Self = Self(303);
    pub const DRIVER_FAILED: Self = Self(304);
    pub const NO_DEVICE: Self = Self(305);
    pub const DEVICE_BUSY: Self = Self(306);
    pub const UNSUPPORTED_DEVICE: Self = Self(307);
    pub const DEPENDENCY_MISSING: Self = Self(308);
    pub const DEPENDENCY_CONFLICT: Self = Self(309);

    /// The number in C: 1xx for a bad package, 2xx for an error, and 3xx for an unsuitable machine.
    pub fn code(self) -> i32 {
        self.0
    }

    /// A name such as `integrity-failed`.
    pub fn name(self) -> &'static str {
        // SAFETY: the result is a static string for any number.
        unsafe { strings::borrow(sys::sidecar_status_name(self.0)) }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

impl fmt::Debug for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// A refusal. It is displayed as one line with the status, the file, the cause and the fix.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    status: Status,
    file: String,
    message: String,
    cause: String,
    fix: String,
    attempts: Vec<Error>,
    verdicts: Vec<(i32, Result<()>)>,
}

impl Error {
    pub(crate) fn new(status: Status, cause: &str, fix: &str) -> Self {
        Self(Box::new(Details {
            status,
            file: String::new(),
            message: format!("{cause}; {fix}"),
            cause: cause.into(),
            fix: fix.into(),
            attempts: Vec::new(),
            verdicts: Vec::new(),
        }))
    }

    pub(crate) fn with(mut self, attempts: Vec<Error>, verdicts: Vec<(i32, Result<()>)>) -> Self {
        self.0.attempts = attempts;
        self.0.verdicts = verdicts;
        self
    }

    /// The kind of refusal.
    pub fn status(&self) -> Status {
        self.0.status
    }

    /// The file at fault, if there is one.
    pub fn file(&self) -> Option<&str> {
        Some(self.0.file.as_str()).filter(|file| !file.is_empty())
    }

    /// The file, the cause and the fix, on one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// What to do about it, if that is known.
    pub fn fix(&self) -> Option<&str> {
        Some(self.0.fix.as_str()).filter(|fix| !fix.is_empty())
    }

    /// After opening or choosing: why each variant was refused. This error is the most serious.
    pub fn attempts(&self) -> &[Error] {
        &self.0.attempts
    }

    /// With [`Options::devices`](crate::Options::devices): the last variant's result on each.
    pub fn verdicts(&self) -> &[(i32, Result<()>)] {
        &self.0.verdicts
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.status(), self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}

fn text(bytes: &[u8]) -> String {
    let terminated = bytes.split(|byte| *byte == 0).next();
    String::from_utf8_lossy(terminated.unwrap_or_default()).into()
}

impl sys::Error {
    /// Room for a result. Until libsidecar fills it in, it is a failure and never a pass.
    pub(crate) fn unset() -> Self {
        let empty = sys::Span {
            start: 0,
            length: 0,
        };
        Self {
            status: Status::USAGE.0,
            file: [0; 256],
            message: [0; 1024],
            cause: empty,
            fix: empty,
            reserved: [0; 59],
        }
    }

    fn part(&self, span: sys::Span) -> String {
        let range = span.start as usize..(span.start + span.length) as usize;
        text(self.message.get(range).unwrap_or_default())
    }

    pub(crate) fn to_error(&self) -> Error {
        Error(Box::new(Details {
            status: Status(self.status),
            file: text(&self.file),
            message: text(&self.message),
            cause: self.part(self.cause),
            fix: self.part(self.fix),
            attempts: Vec::new(),
            verdicts: Vec::new(),
        }))
    }

    pub(crate) fn to_result(&self, status: c_int) -> Result<()> {
        match status {
            0 => Ok(()),
            _ => Err(self.to_error()),
        }
    }
}

/// Makes a call that returns a status and fills in one error.
pub(crate) fn check(call: impl FnOnce(*mut sys::Error) -> c_int) -> Result<()> {
    let mut error = sys::Error::unset();
    let status = call(&mut error);
    error.to_result(status)
}
