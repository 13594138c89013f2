//! The entry points, and the functions of Linux-PAM that the module calls.

#![expect(unsafe_code, reason = "this is the crate's one home for it")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{UnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use tacita_openssh::host::Conversation;

const PAM_SUCCESS: c_int = 0;
const PAM_AUTH_ERR: c_int = 7;
const PAM_DELETE_CRED: c_int = 4;
const PAM_SERVICE: c_int = 1;
const PAM_RHOST: c_int = 4;
const PAM_PROMPT_ECHO_OFF: c_int = 1;

// The library's versioned name is there without its development package.
#[link(name = "libpam.so.0", modifiers = "+verbatim")]
unsafe extern "C" {
    fn pam_get_user(handle: *mut c_void, user: *mut *const c_char, prompt: *const c_char) -> c_int;
    fn pam_get_item(handle: *const c_void, kind: c_int, item: *mut *const c_void) -> c_int;
    fn pam_getenv(handle: *mut c_void, name: *const c_char) -> *const c_char;
    fn pam_putenv(handle: *mut c_void, assignment: *const c_char) -> c_int;
    fn pam_prompt(
        handle: *mut c_void,
        style: c_int,
        answer: *mut *mut c_char,
        format: *const c_char,
        ...
    ) -> c_int;
    fn pam_syslog(handle: *const c_void, priority: c_int, format: *const c_char, ...);
}

/// The handle of the call in progress.
pub(crate) struct Pam(*mut c_void);

/// Runs a private login. Any failure, a panic too, is a refusal.
///
/// # Safety
/// As PAM guarantees: `handle` is live, and `arguments` points to `count` C strings.
#[unsafe(no_mangle)]
unsafe extern "C" fn pam_sm_authenticate(
    handle: *mut c_void,
    _flags: c_int,
    count: c_int,
    arguments: *const *const c_char,
) -> c_int {
    let granted = catch_unwind(|| {
        // SAFETY: by this function's contract.
        let argument = |index| unsafe { text(*arguments.add(index)) };
        let arguments =
            (0..usize::try_from(count).ok()?).map(argument).collect::<Option<Vec<_>>>()?;
        crate::authenticate(
            &mut Pam(handle),
            &arguments.iter().map(String::as_str).collect::<Vec<_>>(),
        )
    });
    if matches!(granted, Ok(Some(()))) { PAM_SUCCESS } else { PAM_AUTH_ERR }
}

/// sshd calls this before it opens the session, and again before it serves the client. The module has no
/// credentials to set.
///
/// # Safety
/// As PAM guarantees: `handle` is live.
#[unsafe(no_mangle)]
unsafe extern "C" fn pam_sm_setcred(
    handle: *mut c_void,
    flags: c_int,
    _: c_int,
    _: *const *const c_char,
) -> c_int {
    go_on_if(|| flags & PAM_DELETE_CRED != 0 || crate::set_credentials(&mut Pam(handle)))
}

/// # Safety
/// As PAM guarantees: `handle` is live.
#[unsafe(no_mangle)]
unsafe extern "C" fn pam_sm_open_session(
    handle: *mut c_void,
    _: c_int,
    _: c_int,
    _: *const *const c_char,
) -> c_int {
    go_on_if(|| crate::confirm(&mut Pam(handle)))
}

#[unsafe(no_mangle)]
extern "C" fn pam_sm_close_session(
    _: *mut c_void,
    _: c_int,
    _: c_int,
    _: *const *const c_char,
) -> c_int {
    PAM_SUCCESS
}

/// Ends sshd's process for this connection unless `check` passes, as sshd would on a failure. An error code
/// is not enough, since PAM ignores it on a line that is `sufficient` or `optional`.
fn go_on_if(check: impl FnOnce() -> bool + UnwindSafe) -> c_int {
    if !catch_unwind(check).unwrap_or(false) {
        // SAFETY: it takes no pointer, and does not return.
        unsafe { libc::_exit(255) }
    }
    PAM_SUCCESS
}

impl Pam {
    pub(crate) fn user(&self) -> Option<String> {
        let mut user = null();
        // SAFETY: the handle is live, and the result is null or a C string of PAM's.
        unsafe { (pam_get_user(self.0, &raw mut user, null()) == PAM_SUCCESS).then(|| text(user))? }
    }

    pub(crate) fn service(&self) -> Option<String> {
        self.item(PAM_SERVICE)
    }

    pub(crate) fn remote_host(&self) -> Option<String> {
        self.item(PAM_RHOST)
    }

    pub(crate) fn variable(&self, name: &CStr) -> Option<String> {
        // SAFETY: as above.
        unsafe { text(pam_getenv(self.0, name.as_ptr())) }
    }

    pub(crate) fn set_variable(&mut self, name: &CStr, value: &str) -> Option<()> {
        let assignment = CString::new([name.to_bytes(), b"=", value.as_bytes()].concat()).ok()?;
        // SAFETY: the handle is live, and PAM copies the string.
        (unsafe { pam_putenv(self.0, assignment.as_ptr()) } == PAM_SUCCESS).then_some(())
    }

    fn item(&self, kind: c_int) -> Option<String> {
        let mut item = null();
        // SAFETY: the handle is live, and both kinds that are asked for are null or a C string of PAM's.
        unsafe {
            (pam_get_item(self.0, kind, &raw mut item) == PAM_SUCCESS).then(|| text(item.cast()))?
        }
    }
}

impl Conversation for Pam {
    fn ask(&mut self, prompt: &str) -> Option<Vec<u8>> {
        let (prompt, mut answer) = (CString::new(prompt).ok()?, null_mut());
        // SAFETY: the handle is live, and the format takes the one string that it is given. The answer is
        // null, or a C string from `malloc` that is ours to free.
        unsafe {
            let status = pam_prompt(
                self.0,
                PAM_PROMPT_ECHO_OFF,
                &raw mut answer,
                c"%s".as_ptr(),
                prompt.as_ptr(),
            );
            let bytes = (!answer.is_null()).then(|| CStr::from_ptr(answer).to_bytes().to_vec());
            libc::free(answer.cast());
            bytes.filter(|_| status == PAM_SUCCESS)
        }
    }

    fn log(&mut self, message: &str) {
        let message = CString::new(message).unwrap_or_default();
        // SAFETY: the handle is live, and the format takes the one string that it is given.
        unsafe { pam_syslog(self.0, libc::LOG_NOTICE, c"%s".as_ptr(), message.as_ptr()) }
    }
}

/// # Safety
/// `string` is null or a C string.
unsafe fn text(string: *const c_char) -> Option<String> {
    // SAFETY: by this function's contract.
    let string = (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) })?;
    string.to_str().ok().map(String::from)
}
