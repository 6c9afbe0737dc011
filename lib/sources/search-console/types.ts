// The pipeline's generic types, bound to this source's state.
import type { IndexedSlice } from '../../core/archive.ts';
import type { ExtractMessage, PlanInput, StreamIndex } from '../../core/source.ts';
import type { DiscoveryResult, ExtractTask, Property, SourceSlice } from '../../core/task.ts';
import type { SearchConsoleState } from './state.ts';

export type Site = Property<SearchConsoleState>;
export type SiteList = DiscoveryResult<SearchConsoleState>;
export type SitePlanInput = PlanInput<SearchConsoleState>;
export type SiteStreamIndex = StreamIndex<SearchConsoleState>;
export type SiteTask<Params> = ExtractTask<Params, SearchConsoleState>;
export type SiteMessage = ExtractMessage<SearchConsoleState>;
export type ExtractedSlice = SourceSlice<SearchConsoleState>;
export type StoredSlice = SourceSlice<SearchConsoleState, IndexedSlice>;
