// SPDX-License-Identifier: GPL-2.0
/* /dev/pmusamp, and the descriptors of contexts. Either pins the module. */
#include <linux/anon_inodes.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "interface/interface.h"

static long context_ioctl(struct file *file, unsigned int request,
			  unsigned long address)
{
	return pmusamp_ioctl(file->private_data, request, address);
}

static int context_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pmusamp_context *context = file->private_data;

	context_debug(context, "mmap of ring %lu", vma->vm_pgoff);
	return pmusamp_store_mmap(&context->store, vma);
}

static ssize_t context_read(struct file *file, char __user *to, size_t bytes,
			    loff_t *position)
{
	struct pmusamp_context *context = file->private_data;
	const ssize_t done = pmusamp_queue_read(&context->queue, to, bytes,
						!(file->f_flags & O_NONBLOCK));

	context_debug(context, "read gives %zd", done);
	return done;
}

static __poll_t context_poll(struct file *file, poll_table *table)
{
	struct pmusamp_context *context = file->private_data;

	return pmusamp_queue_poll(&context->queue, file, table);
}

static int context_fasync(int fd, struct file *file, int on)
{
	struct pmusamp_context *context = file->private_data;

	return fasync_helper(fd, file, on, &context->queue.fasync);
}

static int context_release(struct inode *inode, struct file *file)
{
	pmusamp_context_destroy(file->private_data);
	return 0;
}

static const struct file_operations context_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = context_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = context_mmap,
	.read = context_read,
	.poll = context_poll,
	.fasync = context_fasync,
	.release = context_release,
};

struct file *pmusamp_context_file(struct pmusamp_context *context)
{
	return anon_inode_getfile("[pmusamp]", &context_operations, context,
				  O_RDWR);
}

static long device_ioctl(struct file *file, unsigned int request,
			 unsigned long address)
{
	return pmusamp_ioctl(NULL, request, address);
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* Open to all: the right to a target is perf's to give, and is checked at LOAD. */
static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &device_operations,
	.mode = 0666,
};

int __init pmusamp_device_init(void)
{
	return misc_register(&device);
}

void pmusamp_device_exit(void)
{
	misc_deregister(&device);
}
