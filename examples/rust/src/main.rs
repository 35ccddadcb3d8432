//! A host in Rust for the backend in kernels/. Usage: host DIRECTORY
use std::ffi::{c_char, c_int, c_void, CStr, CString};
use std::{env, mem, ptr};

#[repr(C)]
struct Error {
    status: c_int,
    file: [c_char; 256],
    message: [c_char; 1024],
    reserved: [u32; 63],
}

extern "C" {
    fn sidecar_registry_from_bytes(
        bytes: *const u8,
        size: usize,
        registry: *mut *const c_void,
        error: *mut Error,
    ) -> c_int;
    fn sidecar_open(
        registry: *const c_void,
        directory: *const c_char,
        options: *const c_void,
        backend: *mut *mut c_void,
        error: *mut Error,
    ) -> c_int;
    fn sidecar_symbol(backend: *const c_void, name: *const c_char) -> *mut c_void;
    fn sidecar_status_name(status: c_int) -> *const c_char;
    fn sidecar_close(backend: *mut c_void);
}

macro_rules! records {
    () => {
        include_bytes!(concat!(env!("OUT_DIR"), "/registry.records"))
    };
}

#[repr(C, align(8))]
struct Records([u8; records!().len()]);

// `sidecar verify --release --registry host` looks for the records in this section.
#[used]
#[link_section = ".sidecar"]
static RECORDS: Records = Records(*records!());

struct Backend(*mut c_void);

impl Backend {
    fn open(directory: &CStr) -> Result<Backend, String> {
        let (mut registry, mut backend) = (ptr::null(), ptr::null_mut());
        let (bytes, path) = (&RECORDS.0, directory.as_ptr());
        // SAFETY: every pointer outlives its call, the records are static, and on failure
        // libsidecar leaves terminated strings in the error.
        unsafe {
            let mut error: Error = mem::zeroed();
            if sidecar_registry_from_bytes(bytes.as_ptr(), bytes.len(), &mut registry, &mut error)
                == 0
                && sidecar_open(registry, path, ptr::null(), &mut backend, &mut error) == 0
            {
                return Ok(Backend(backend));
            }
            let status = CStr::from_ptr(sidecar_status_name(error.status)).to_string_lossy();
            let message = CStr::from_ptr(error.message.as_ptr()).to_string_lossy();
            Err(format!("{status}: {message}"))
        }
    }

    fn describe(&self, error: c_int) -> String {
        // SAFETY: the registry names this symbol, so it is bound; rowops.h gives its type.
        unsafe {
            let address = sidecar_symbol(self.0, c"rowops_error_string".as_ptr());
            let function: extern "C" fn(c_int) -> *const c_char = mem::transmute(address);
            CStr::from_ptr(function(error)).to_string_lossy().into()
        }
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        // SAFETY: the handle came from sidecar_open, and nothing still borrows from it.
        unsafe { sidecar_close(self.0) }
    }
}

fn main() {
    let directory = CString::new(env::args().nth(1).unwrap_or("stage".into())).unwrap();
    match Backend::open(&directory) {
        Ok(backend) => println!("the backend says: {}", backend.describe(0)),
        Err(why) => println!("no backend: {why}"),
    }
}
