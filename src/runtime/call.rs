//! One call on a queue: it gathers buffers, the operation plans, and it launches.

use std::ops::Range;

use super::traits::EnqueuedCallback;
use super::{
    AccessRequest, Buffer, BufferAccess, BufferMut, CallState, Executor, HostPage, Plan, Stream,
    Target,
};
use crate::error::{Error, Result};
use crate::tensor::{DeviceSpan, Layout};

/// While it lives the stream's context is current, and its buffers are borrowed.
pub struct Call<'a, S> {
    pub target: Target,
    stream: &'a S,
    executor: &'a mut dyn Executor,
    arguments: DeviceArguments,
    callbacks: Vec<EnqueuedCallback<'a>>,
    state: CallState,
}

impl<'a, S: Stream> Call<'a, S> {
    /// Fails if an earlier call's kernel has reported an error.
    pub(super) fn begin(
        stream: &'a S,
        executor: &'a mut dyn Executor,
        target: Target,
    ) -> Result<Self> {
        let state = executor.begin_call(stream.needs_fence())?;
        let (arguments, callbacks) = Default::default();
        let mut call = Self { target, stream, executor, arguments, callbacks, state };
        call.take_device_error()?;
        Ok(call)
    }

    /// `what` names the argument in an error.
    pub fn read<T>(
        &mut self,
        buffer: &'a (impl Buffer<T, S> + ?Sized),
        what: &'static str,
    ) -> Result<DeviceSpan> {
        refuse_view(self.read_view(buffer, what)?, what)
    }

    pub fn write<T>(
        &mut self,
        buffer: &'a mut (impl BufferMut<T, S> + ?Sized),
        what: &'static str,
    ) -> Result<DeviceSpan> {
        refuse_view(self.write_view(buffer, what)?, what)
    }

    /// [`read`](Self::read) of a buffer that may be a [`View`](crate::View).
    pub fn read_view<T>(
        &mut self,
        buffer: &'a (impl Buffer<T, S> + ?Sized),
        what: &'static str,
    ) -> Result<(DeviceSpan, Option<&'a Layout>)> {
        let access = buffer.begin_read(self.make_request(what))?;
        self.add_access(access, what, false)
    }

    pub fn write_view<T>(
        &mut self,
        buffer: &'a mut (impl BufferMut<T, S> + ?Sized),
        what: &'static str,
    ) -> Result<(DeviceSpan, Option<&'a Layout>)> {
        let access = buffer.begin_write(self.make_request(what))?;
        self.add_access(access, what, true)
    }

    fn make_request(&self, what: &'static str) -> AccessRequest<'a, S> {
        AccessRequest { stream: self.stream, what, is_capturing: self.state.is_capturing }
    }

    fn add_access(
        &mut self,
        access: BufferAccess<'a>,
        what: &'static str,
        is_written: bool,
    ) -> Result<(DeviceSpan, Option<&'a Layout>)> {
        self.arguments.add(Argument {
            addresses: access.span.get_address_range(),
            what,
            is_written,
        })?;
        self.callbacks.extend(access.on_enqueued);
        Ok((access.span, access.layout))
    }

    /// Enqueues `plan`, and tells the buffers.
    ///
    /// # Safety
    ///
    /// Each launch meets its kernel's requirements, and accesses only the plan's workspace, the host
    /// page, and this call's buffers in the way that they were added.
    pub unsafe fn launch(&mut self, plan: Plan) -> Result<()> {
        if plan.launches.is_empty() {
            return Ok(());
        }
        // SAFETY: the buffers' traits keep them valid until the launches have run.
        let launched = unsafe { self.executor.execute(&plan) };
        #[cfg(feature = "testing")]
        crate::testing::LAST_PLAN.set(plan);
        let result =
            self.callbacks.drain(..).fold(launched, |result, callback| result.and(callback()));
        if result.is_err() && !self.state.is_capturing {
            // A kernel may be running with nothing to order later uses of its buffers.
            _ = self.executor.synchronize();
        }
        result
    }

    /// Waiting for a stream that is being captured would invalidate the capture.
    pub fn refuse_capture(&self) -> Result<()> {
        if self.state.is_capturing { Err(Error::BlockingInCapture) } else { Ok(()) }
    }

    /// Waits for the stream, and returns any error that a kernel has reported.
    pub fn synchronize(&mut self) -> Result<()> {
        self.refuse_capture()?;
        self.executor.synchronize()?;
        self.take_device_error()
    }

    pub fn get_host_page(&mut self) -> *mut HostPage {
        self.executor.get_host_page()
    }

    pub(super) fn get_executor(&mut self) -> &mut dyn Executor {
        self.executor
    }

    fn take_device_error(&mut self) -> Result<()> {
        // SAFETY: the page lives as long as the executor. Accesses are volatile, since kernels write it.
        unsafe {
            let record = &raw mut (*self.get_host_page()).error_record;
            if record.read_volatile() == Default::default() {
                return Ok(());
            }
            if !self.state.is_capturing {
                // The kernel may still be writing reports.
                self.executor.synchronize()?;
            }
            let report = record.read_volatile().decode();
            record.write_volatile(Default::default());
            report.map_or(Ok(()), |(kind, position, value)| {
                Err(Error::BadDeviceData { kind, position, value })
            })
        }
    }
}

fn refuse_view(
    (span, layout): (DeviceSpan, Option<&Layout>),
    what: &'static str,
) -> Result<DeviceSpan> {
    layout.map_or(Ok(span), |_| Err(Error::UnexpectedView { what }))
}

struct Argument {
    addresses: Range<u64>,
    what: &'static str,
    is_written: bool,
}

/// The memory that a call accesses.
#[derive(Default)]
struct DeviceArguments(Vec<Argument>);

impl DeviceArguments {
    /// What a call writes must be disjoint from its other arguments. Borrows do not prove that of
    /// [`Raw`](crate::Raw) buffers.
    fn add(&mut self, new: Argument) -> Result<()> {
        let conflicts = |old: &&Argument| {
            let start = old.addresses.start.max(new.addresses.start);
            (old.is_written || new.is_written) && start < old.addresses.end.min(new.addresses.end)
        };
        if let Some(old) = self.0.iter().find(conflicts) {
            let (written, other) =
                if old.is_written { (old.what, new.what) } else { (new.what, old.what) };
            return Err(Error::Overlap { written, other });
        }
        self.0.push(new);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlap_names_the_first_written_buffer_and_then_the_other() {
        let check = |first_is_written, start, second_is_written| {
            let mut arguments = DeviceArguments::default();
            let mut add = |addresses, is_written, what| {
                arguments.add(Argument { addresses, what, is_written })
            };
            add(0..16, first_is_written, "a")?;
            add(4..4, true, "an empty one")?;
            (1..10).try_for_each(|n| add(64 * n..64 * n + 16, true, "a distant one"))?;
            add(start..start + 16, second_is_written, "b")
        };
        let overlap = |written, other| Err(Error::Overlap { written, other });
        assert_eq!(check(false, 12, true), overlap("b", "a"));
        assert_eq!(check(true, 12, false), overlap("a", "b"));
        assert_eq!(check(true, 12, true), overlap("a", "b"));
        assert_eq!(check(false, 0, false), Ok(()));
        assert_eq!(check(true, 16, true), Ok(()));
    }
}
