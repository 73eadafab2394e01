export {
  type CompactionMiddleware,
  type CompactionMiddlewareOptions,
  compactionMiddleware,
  type NodeCall,
} from "./middleware.ts";
