/*
 * Each cubin has one kernel, and a variable called rowops_kernel_info that says how to launch it.
 * Every kernel has the parameters (out, first, second, weight, bias).
 */
struct rowops_kernel_info {
	unsigned blocks, threads, shared_bytes;
	char name[116];
};
