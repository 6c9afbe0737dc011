import * as z from 'zod';

const readSchema = z.object({ from: z.string(), to: z.string(), readAt: z.number() });

export type StreamRead = z.output<typeof readSchema>;

export const stateSchema = {
  stream: z.object({
    /** The stream's recent reads, each with its task's date range and the time of its request. */
    reads: z.array(readSchema).optional(),
    /** The first date of the last response that had rows. Bing no longer serves earlier days. */
    oldestServedDay: z.string().optional(),
  }),
  slice: z.object({}),
  sliceMetadata: z.object({}),
  property: z.object({ isVerified: z.boolean() }),
};

export type BingState = { [Kind in keyof typeof stateSchema]: z.output<(typeof stateSchema)[Kind]> };
