//! Tests of the library and the command. They need nvcc, ptxas, cuobjdump and nvdisasm on PATH.

mod advice;
mod branches;
mod command;
mod counts;
mod edge_values;
mod inputs;
mod loading;
mod new;
mod support;
mod truncation;
mod uniformity;
