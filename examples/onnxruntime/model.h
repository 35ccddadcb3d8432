/* An ONNX model with one node, y = Conv(x, w). The numbers are onnx.proto's fields. */
#ifndef MODEL_H
#define MODEL_H

#include <string.h>

/* A protobuf message. Every length and number in the model is below 128, so it takes one byte. */
struct message {
	unsigned char bytes[127];
	size_t size;
};

static inline void put_number(struct message *to, int field, size_t number)
{
	to->bytes[to->size++] = (unsigned char)(field << 3);
	to->bytes[to->size++] = (unsigned char)number;
}

static inline void put_bytes(struct message *to, int field, const void *bytes, size_t size)
{
	to->bytes[to->size++] = (unsigned char)(field << 3 | 2);
	to->bytes[to->size++] = (unsigned char)size;
	memcpy(to->bytes + to->size, bytes, size);
	to->size += size;
}

static inline void put_text(struct message *to, int field, const char *text)
{
	put_bytes(to, field, text, strlen(text));
}

static inline void put_message(struct message *to, int field, struct message part)
{
	put_bytes(to, field, part.bytes, part.size);
}

/* The ValueInfoProto of a float32 tensor of any shape. */
static inline struct message float_tensor(const char *name)
{
	struct message tensor = { 0 }, type = { 0 }, value = { 0 };

	put_number(&tensor, 1, 1); /* elem_type: FLOAT */
	put_message(&type, 1, tensor); /* tensor_type */
	put_text(&value, 1, name);
	put_message(&value, 2, type);
	return value;
}

static inline struct message make_model(void)
{
	struct message node = { 0 }, graph = { 0 }, operators = { 0 }, model = { 0 };

	put_text(&node, 1, "x"); /* input */
	put_text(&node, 1, "w");
	put_text(&node, 2, "y"); /* output */
	put_text(&node, 4, "Conv"); /* op_type */

	put_message(&graph, 1, node);
	put_text(&graph, 2, "smoke"); /* name */
	put_message(&graph, 11, float_tensor("x")); /* input */
	put_message(&graph, 11, float_tensor("w"));
	put_message(&graph, 12, float_tensor("y")); /* output */

	put_number(&operators, 2, 17); /* version */
	put_number(&model, 1, 8); /* ir_version */
	put_message(&model, 7, graph);
	put_message(&model, 8, operators); /* opset_import */
	return model;
}

#endif
