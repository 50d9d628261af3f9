// SPDX-License-Identifier: MIT
/* Creating and closing a context. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "context.h"

/* The first version's size, without the padding that differs between ABIs. */
#define LEAST_OPTIONS_BYTES \
	(offsetof(struct pmusamp_options, wakeup_bytes) + sizeof(uint32_t))

static int open_device(void)
{
	const int fd = open(PMUSAMP_DEVICE, O_RDWR | O_CLOEXEC);
	const int error = errno;

	if (fd >= 0)
		return fd;
	if (error == EACCES || error == EPERM)
		return refuse(
			NO_PERMISSION, EACCES,
			"this user may not open %s; run \"sudo chmod 666 %s\", or allow the device in the container",
			PMUSAMP_DEVICE, PMUSAMP_DEVICE);
	if (error != ENOENT && error != ENODEV && error != ENXIO)
		return pmusamp__refuse_errno(error, "open " PMUSAMP_DEVICE);
	if (!access("/sys/kernel/pmusamp", F_OK))
		return refuse(
			NO_MODULE, ENODEV,
			"the pmusamp module is loaded, but %s is missing; mount devtmpfs on /dev, or pass the device to the container",
			PMUSAMP_DEVICE);
	return refuse(
		NO_MODULE, ENODEV,
		"the pmusamp module is not loaded (there is no %s); run \"sudo modprobe pmusamp\", or \"sudo insmod pmusamp.ko\" where it was built",
		PMUSAMP_DEVICE);
}

int pmusamp__call_device(unsigned int request, struct pmusamp_call *call,
			 size_t size)
{
	const int device = open_device();
	int err;

	if (device < 0)
		return device;
	err = pmusamp__call(device, request, call, size);
	close(device);
	return err;
}

static int copy_options(struct pmusamp_options *to,
			const struct pmusamp_options *from, size_t size)
{
	const unsigned char *const bytes = (const unsigned char *)from;
	int err;

	err = pmusamp__check_size("pmusamp_options", size, LEAST_OPTIONS_BYTES);
	if (err)
		return err;
	for (size_t i = sizeof(*to); i < size; i++) {
		if (bytes[i])
			return refuse(
				UNKNOWN_TAIL, E2BIG,
				"byte %zu of struct pmusamp_options is set, and this libpmusamp knows only %zu; clear it, or upgrade the library",
				i, sizeof(*to));
	}
	memcpy(to, from, size < sizeof(*to) ? size : sizeof(*to));
	return 0;
}

static int create_in_module(const struct pmusamp_options *options,
			    struct pmusamp_create *create)
{
	const char *const format = options->format ?: "";
	const size_t length = strlen(format);

	if (length >= sizeof(create->format))
		return refuse(UNKNOWN_FORMAT, ENOENT,
			      "no format has a name as long as " QUOTED
			      "; choose one from /sys/kernel/pmusamp/formats",
			      format);
	if (options->arg_size != (uint32_t)options->arg_size)
		return refuse(
			ARG_SIZE, EMSGSIZE,
			"a format's argument cannot have %zu bytes; pass its sizeof",
			options->arg_size);

	*create = (struct pmusamp_create){
		.call.flags = options->flags,
		.arg = (uintptr_t)options->arg,
		.arg_size = options->arg_size,
		.ring_bytes = options->ring_bytes,
		.wakeup_bytes = options->wakeup_bytes,
		.seed = options->seed,
	};
	memcpy(create->format, format, length + 1);

	return pmusamp__call_device(PMUSAMP_CREATE, &create->call,
				    sizeof(*create));
}

static bool asks_for_registers(const struct pmusamp_options *options)
{
	static const char *const known[] = { "default", "pebs", "pebs_p4" };
	const struct pmusamp_fields_arg *const arg = options->arg;

	if (!options->format || options->arg_size < sizeof(*arg))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (!strcmp(options->format, known[i]))
			return arg->fields & PMUSAMP_FIELD_REGISTERS;
	}
	return false;
}

int pmusamp_create_sized(struct pmusamp_context **context,
			 const struct pmusamp_options *options,
			 size_t options_size)
{
	struct pmusamp_options known = {};
	struct pmusamp_create create = {};
	struct pmusamp_context *made;
	int err;

	*context = NULL;
	err = options ? copy_options(&known, options, options_size) : 0;
	if (err)
		return err;
	err = create_in_module(&known, &create);
	if (err)
		return err;

	made = calloc(1, sizeof(*made));
	if (!made) {
		close(create.out_fd);
		return pmusamp__refuse_errno(ENOMEM, "create a context");
	}
	made->fd = create.out_fd;
	made->has_registers = asks_for_registers(&known);
	pthread_mutex_init(&made->lock, NULL);

	/* Another thread can take a message between poll() and read(). */
	if (fcntl(made->fd, F_SETFL, O_NONBLOCK))
		err = pmusamp__refuse_errno(errno, "set O_NONBLOCK");
	else
		err = pmusamp__map_rings(made, &create);
	if (err) {
		pmusamp_close(made);
		return err;
	}
	*context = made;
	return 0;
}

void pmusamp_close(struct pmusamp_context *context)
{
	if (!context)
		return;
	pmusamp__unmap_rings(context);
	close(context->fd);
	pthread_mutex_destroy(&context->lock);
	free(context);
}

int pmusamp_fd(const struct pmusamp_context *context)
{
	return context->fd;
}
