//! What safe code can do with cust's types. The program links to the driver, so it starts only
//! where there is one. What must not compile is in the documentation of the module `cust`.

use cuda_minmax_host::cust::{CustStream, HalvesMut, Slice, SliceMut};
use cuda_minmax_host::{Error, Nan, Outputs, Queue, Reduction, f16};
use cust::context::{CurrentContext, legacy};
use cust::prelude::*;

/// One test, since it destroys contexts that another could be using.
#[test]
#[ignore = "needs a GPU"]
fn misuse_is_an_error_or_harmless() {
    let stale = {
        let _context = cust::quick_init().unwrap();
        // Larger than anything that the next context may allocate at its address.
        DeviceBuffer::<u8>::zeroed(1 << 30).unwrap()
    };
    let context = cust::quick_init().unwrap();
    let mut queue = Queue::new(CustStream::new(&context, None).unwrap()).unwrap();
    assert_eq!(queue.extremes(&stale, Nan::Ignore), Err(Error::FreedBuffer { what: "the input" }));
    // cust would free its address in the new context.
    std::mem::forget(stale);

    ranges_and_halves(&mut queue);
    empty_and_pooled_buffers(&mut queue);
    two_streams_and_a_drop_in_flight(&mut queue, &context);
    another_context(&mut queue, &context);

    let data = DeviceBuffer::from_slice(&[4, 9, 2]).unwrap();
    drop(context);
    assert_eq!(queue.extremes(&data, Nan::Propagate).unwrap().argmax, 1);
}

fn ranges_and_halves(queue: &mut Queue<CustStream>) {
    let [input, mut output] = [(); 2].map(|()| DeviceBuffer::from_slice(&[5u64, 1, 7, 3]).unwrap());
    let target = &mut SliceMut::new(&mut output).get(2..4).unwrap();
    queue.clamp(&Slice::new(&input).get(0..2).unwrap(), 2, 4, target).unwrap();
    assert_eq!(output.as_host_vec().unwrap(), [5, 1, 4, 2]);
    assert!(Slice::new(&input).get(3..5).is_none());

    let mut bits = DeviceBuffer::from_slice(&[f16::NEG_ONE.to_bits(), f16::ONE.to_bits()]).unwrap();
    queue.max_in_place(&mut HalvesMut::<f16>::new(&mut bits), f16::ZERO).unwrap();
    assert_eq!(bits.as_host_vec().unwrap(), [0, f16::ONE.to_bits()]);
}

fn empty_and_pooled_buffers(queue: &mut Queue<CustStream>) {
    queue.clamp_in_place(&mut DeviceBuffer::<f32>::from_slice(&[]).unwrap(), 0.0, 1.0).unwrap();
    // SAFETY: it is used on the stream that allocates it.
    let mut pooled = unsafe { DeviceBuffer::<u8>::zeroed_async(3, queue.stream()) }.unwrap();
    queue.max_in_place(&mut pooled, 7).unwrap();
    assert_eq!(pooled.as_host_vec().unwrap(), [7; 3]);
}

fn two_streams_and_a_drop_in_flight(queue: &mut Queue<CustStream>, context: &Context) {
    const LEN: usize = 1 << 28;
    let mut other = Queue::new(CustStream::new(context, None).unwrap()).unwrap();
    let mut least = DeviceBuffer::<u8>::zeroed(1).unwrap();
    for floor in [50, 100] {
        let mut data = DeviceBuffer::<u8>::zeroed(LEN).unwrap();
        (1..=floor).for_each(|floor| queue.max_in_place(&mut data, floor).unwrap());
        other.reduce(&data, Reduction::all(LEN), Outputs::new().min(&mut least)).unwrap();
        drop(data);
        assert_eq!(least.as_host_vec().unwrap(), [floor]);
    }
}

fn another_context(queue: &mut Queue<CustStream>, primary: &Context) {
    let gpu = Device::get_device(0).unwrap();
    let other = legacy::Context::create_and_push(legacy::ContextFlags::SCHED_AUTO, gpu).unwrap();
    let mut foreign = DeviceBuffer::<u8>::zeroed(1 << 28).unwrap();
    assert_eq!(
        queue.clamp_in_place(&mut foreign, 0, 1),
        Err(Error::ForeignBuffer { what: "the output" })
    );
    drop((foreign, other));
    CurrentContext::set_current(primary).unwrap();
}
