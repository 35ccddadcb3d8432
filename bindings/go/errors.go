package sidecar

// #include <sidecar.h>
import "C"

import "unsafe"

// A Status is the kind of a refusal. Test for one with errors.Is:
//
//	if errors.Is(err, sidecar.ErrNoDriver) { ... }
//
// The manual's page on statuses gives the cause and the fix of each.
type Status int

// The package is wrong.
const (
	ErrRegistryInvalid   Status = C.SIDECAR_REGISTRY_INVALID
	ErrPackageMissing    Status = C.SIDECAR_PACKAGE_MISSING
	ErrPackageIncomplete Status = C.SIDECAR_PACKAGE_INCOMPLETE
	ErrIntegrityFailed   Status = C.SIDECAR_INTEGRITY_FAILED
	ErrReleaseMismatch   Status = C.SIDECAR_RELEASE_MISMATCH
	ErrContractViolated  Status = C.SIDECAR_CONTRACT_VIOLATED
	ErrUnqualified       Status = C.SIDECAR_UNQUALIFIED
	ErrSignatureInvalid  Status = C.SIDECAR_SIGNATURE_INVALID
	ErrLoadFailed        Status = C.SIDECAR_LOAD_FAILED
	ErrABIMismatch       Status = C.SIDECAR_ABI_MISMATCH
	ErrSymbolMissing     Status = C.SIDECAR_SYMBOL_MISSING
	ErrSmokeFailed       Status = C.SIDECAR_SMOKE_FAILED
	ErrSmokeCrashed      Status = C.SIDECAR_SMOKE_CRASHED
	ErrSmokeTimeout      Status = C.SIDECAR_SMOKE_TIMEOUT
)

// sidecar could not finish the check.
const (
	ErrUsage              Status = C.SIDECAR_USAGE
	ErrIOError            Status = C.SIDECAR_IO_ERROR
	ErrUnreadableInput    Status = C.SIDECAR_UNREADABLE_INPUT
	ErrLimitExceeded      Status = C.SIDECAR_LIMIT_EXCEEDED
	ErrOutOfMemory        Status = C.SIDECAR_OUT_OF_MEMORY
	ErrCompressorMismatch Status = C.SIDECAR_COMPRESSOR_MISMATCH
	ErrProbeUnavailable   Status = C.SIDECAR_PROBE_UNAVAILABLE
	ErrDownloadFailed     Status = C.SIDECAR_DOWNLOAD_FAILED
)

// The package is intact, but this machine cannot run it.
const (
	ErrUnsupportedPlatform Status = C.SIDECAR_UNSUPPORTED_PLATFORM
	ErrNoDriver            Status = C.SIDECAR_NO_DRIVER
	ErrDriverTooOld        Status = C.SIDECAR_DRIVER_TOO_OLD
	ErrDriverFailed        Status = C.SIDECAR_DRIVER_FAILED
	ErrNoDevice            Status = C.SIDECAR_NO_DEVICE
	ErrDeviceBusy          Status = C.SIDECAR_DEVICE_BUSY
	ErrUnsupportedDevice   Status = C.SIDECAR_UNSUPPORTED_DEVICE
	ErrDependencyMissing   Status = C.SIDECAR_DEPENDENCY_MISSING
	ErrDependencyConflict  Status = C.SIDECAR_DEPENDENCY_CONFLICT
)

// Error returns the status's name, such as "integrity-failed".
func (status Status) Error() string {
	return C.GoString(C.sidecar_status_name(C.enum_sidecar_status(status)))
}

// An Error is a refusal. Get it from an error with errors.As.
type Error struct {
	Status  Status
	File    string // the file at fault, or ""
	Message string // the file, the cause and the fix, on one line
	Cause   string
	Fix     string // may be ""

	// After opening or choosing: why each variant was refused. This error is the most serious.
	Attempts []error

	// With Options.Devices: the last variant's result on each device.
	Verdicts []Verdict
}

// Error returns the status's name and the message.
func (e *Error) Error() string { return e.Status.Error() + ": " + e.Message }

// Unwrap returns the status.
func (e *Error) Unwrap() error { return e.Status }

// ErrorFromC converts a struct sidecar_error, for code that calls the C libraries itself. It
// returns nil if the status is SIDECAR_OK.
func ErrorFromC(pointer unsafe.Pointer) error {
	return asError((*C.struct_sidecar_error)(pointer))
}

func asError(raw *C.struct_sidecar_error) error {
	if raw.status == C.SIDECAR_OK {
		return nil
	}
	return convertError(raw)
}

func convertError(raw *C.struct_sidecar_error) *Error {
	message := C.GoString(&raw.message[0])
	part := func(span C.struct_sidecar_span) string {
		return message[span.start : span.start+span.length]
	}
	return &Error{
		Status:  Status(raw.status),
		File:    C.GoString(&raw.file[0]),
		Message: message,
		Cause:   part(raw.cause),
		Fix:     part(raw.fix),
	}
}

// check makes a call that returns a status and fills in one error.
func check(call func(*C.struct_sidecar_error) C.enum_sidecar_status) error {
	var raw C.struct_sidecar_error
	if raw.status = call(&raw); raw.status != C.SIDECAR_OK {
		return convertError(&raw)
	}
	return nil
}

func refuse(status Status, cause, fix string) error {
	return &Error{Status: status, Message: cause + "; " + fix, Cause: cause, Fix: fix}
}

func refuseNUL() error {
	return refuse(ErrUsage, "a name or path contains a NUL byte", "remove it")
}
