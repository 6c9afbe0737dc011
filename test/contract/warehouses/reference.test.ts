import { afterAll, describe } from 'vitest';
import { closeWarehouses } from '../../support/warehouses.ts';
import { defineContractTests } from './contract.ts';

afterAll(closeWarehouses);
describe('warehouse contract', () => defineContractTests('reference'));
